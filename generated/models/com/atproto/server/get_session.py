# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.server.getSession."""

from __future__ import annotations

from typing import Annotated

from atcontract.protocol.fields import ABSENT, AbsentType, Did, Handle, Model, Unknown
from pydantic import Field


class Output(Model):
    active: bool | AbsentType = ABSENT
    did: Did
    didDoc: Unknown | AbsentType = ABSENT
    email: str | AbsentType = ABSENT
    emailAuthFactor: bool | AbsentType = ABSENT
    emailConfirmed: bool | AbsentType = ABSENT
    handle: Handle
    status: Annotated[str | AbsentType, Field(examples=["deactivated", "suspended", "takendown"])] = ABSENT
