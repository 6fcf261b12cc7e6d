# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.server.defs."""

from __future__ import annotations

from typing import Annotated

from atcontract.protocol.fields import Datetime, Did, Model
from pydantic import Field


class InviteCode(Model):
    type_: Annotated[str, Field(alias="$type")] = "com.atproto.server.defs#inviteCode"
    available: int
    code: str
    createdAt: Datetime
    createdBy: str
    disabled: bool
    forAccount: str
    uses: list[InviteCodeUse]


class InviteCodeUse(Model):
    type_: Annotated[str, Field(alias="$type")] = "com.atproto.server.defs#inviteCodeUse"
    usedAt: Datetime
    usedBy: Did
