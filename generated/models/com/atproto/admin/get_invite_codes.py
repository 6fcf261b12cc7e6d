# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.admin.getInviteCodes."""

from __future__ import annotations

from typing import Annotated

from atcontract.protocol.fields import Model
from pydantic import MISSING, Field


class Output(Model):
    codes: list[ServerDefsInviteCode]
    cursor: str | MISSING = MISSING


class Params(Model):
    cursor: str | MISSING = MISSING
    limit: Annotated[int | MISSING, Field(description="Default: 100.", ge=1, le=500)] = MISSING
    sort: Annotated[str | MISSING, Field(description="Default: 'recent'.", examples=["recent", "usage"])] = MISSING


# Imported last, because lexicons may refer to each other in a circle.
from atcontract.generated.models.com.atproto.server.defs import InviteCode as ServerDefsInviteCode  # noqa: E402
