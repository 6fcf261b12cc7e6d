# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.server.refreshSession."""

from __future__ import annotations

from typing import Annotated

from atcontract.protocol.fields import Did, Handle, Model, Unknown
from pydantic import MISSING, Field


class Output(Model):
    accessJwt: str
    active: bool | MISSING = MISSING
    did: Did
    didDoc: Unknown | MISSING = MISSING
    email: str | MISSING = MISSING
    emailAuthFactor: bool | MISSING = MISSING
    emailConfirmed: bool | MISSING = MISSING
    handle: Handle
    refreshJwt: str
    status: Annotated[str | MISSING, Field(examples=["deactivated", "suspended", "takendown"])] = MISSING
