# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.admin.getInviteCodes."""

from __future__ import annotations

from typing import Annotated

from atcontract.protocol.fields import ABSENT, AbsentType, Model
from pydantic import Field


class Output(Model):
    codes: list[ServerDefsInviteCode]
    cursor: str | AbsentType = ABSENT


class Params(Model):
    cursor: str | AbsentType = ABSENT
    limit: Annotated[int | AbsentType, Field(description="Default: 100.", ge=1, le=500)] = ABSENT
    sort: Annotated[str | AbsentType, Field(description="Default: 'recent'.", examples=["recent", "usage"])] = ABSENT


# Imported last, because lexicons may refer to each other in a circle.
from atcontract.generated.models.com.atproto.server.defs import InviteCode as ServerDefsInviteCode  # noqa: E402
