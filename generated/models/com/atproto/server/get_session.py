# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.server.getSession."""

from __future__ import annotations

from typing import Annotated

from atcontract.protocol.fields import Did, Handle, Model, Unknown
from pydantic import MISSING, Field


class Output(Model):
    active: bool | MISSING = MISSING
    did: Did
    didDoc: Unknown | MISSING = MISSING
    email: str | MISSING = MISSING
    emailAuthFactor: bool | MISSING = MISSING
    emailConfirmed: bool | MISSING = MISSING
    handle: Handle
    status: Annotated[str | MISSING, Field(examples=["deactivated", "suspended", "takendown"])] = MISSING
