# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.server.getAccountInviteCodes."""

from __future__ import annotations

from typing import Annotated

from atcontract.protocol.fields import Model
from pydantic import MISSING, Field


class Output(Model):
    codes: list[ServerDefsInviteCode]


class Params(Model):
    createAvailable: Annotated[bool | MISSING, Field(description="Default: True.")] = MISSING
    includeUsed: Annotated[bool | MISSING, Field(description="Default: True.")] = MISSING


# Imported last, because lexicons may refer to each other in a circle.
from atcontract.generated.models.com.atproto.server.defs import InviteCode as ServerDefsInviteCode  # noqa: E402
