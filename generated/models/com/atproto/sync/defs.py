# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.sync.defs."""

from __future__ import annotations

from atcontract.protocol.fields import Model
from typing_extensions import TypeAliasType

# Known values:
#   'active'
#   'banned'
#   'idle'
#   'offline'
#   'throttled'
HostStatus = TypeAliasType("HostStatus", "str")
