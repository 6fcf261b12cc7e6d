# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.identity.defs."""

from __future__ import annotations

from typing import Annotated

from atcontract.protocol.fields import Did, Handle, Model, Unknown
from pydantic import Field


class IdentityInfo(Model):
    type_: Annotated[str, Field(alias="$type")] = "com.atproto.identity.defs#identityInfo"
    did: Did
    didDoc: Unknown
    handle: Handle
