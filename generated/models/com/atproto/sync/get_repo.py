# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.sync.getRepo."""

from __future__ import annotations

from atcontract.protocol.fields import Did, Model, Tid
from pydantic import MISSING


class Params(Model):
    did: Did
    since: Tid | MISSING = MISSING
