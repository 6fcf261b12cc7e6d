# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.server.createInviteCodes."""

from __future__ import annotations

from typing import Annotated

from atcontract.protocol.fields import ABSENT, AbsentType, Did, Model
from pydantic import Field


class AccountCodes(Model):
    type_: Annotated[str, Field(alias="$type")] = "com.atproto.server.createInviteCodes#accountCodes"
    account: str
    codes: list[str]


class Input(Model):
    codeCount: Annotated[int, Field(description="Default: 1.")]
    forAccounts: list[Did] | AbsentType = ABSENT
    useCount: int


class Output(Model):
    codes: list[AccountCodes]
