# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.server.getAccountInviteCodes."""

from __future__ import annotations

from typing import Annotated

from atcontract.protocol.fields import ABSENT, AbsentType, Model
from pydantic import Field


class Output(Model):
    codes: list[ServerDefsInviteCode]


class Params(Model):
    createAvailable: Annotated[bool | AbsentType, Field(description="Default: True.")] = ABSENT
    includeUsed: Annotated[bool | AbsentType, Field(description="Default: True.")] = ABSENT


# Imported last, because lexicons may refer to each other in a circle.
from atcontract.generated.models.com.atproto.server.defs import InviteCode as ServerDefsInviteCode  # noqa: E402
