# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.admin.searchAccounts."""

from __future__ import annotations

from typing import Annotated

from atcontract.protocol.fields import ABSENT, AbsentType, Model
from pydantic import Field


class Output(Model):
    accounts: list[AdminDefsAccountView]
    cursor: str | AbsentType = ABSENT


class Params(Model):
    cursor: str | AbsentType = ABSENT
    email: str | AbsentType = ABSENT
    limit: Annotated[int | AbsentType, Field(description="Default: 50.", ge=1, le=100)] = ABSENT


# Imported last, because lexicons may refer to each other in a circle.
from atcontract.generated.models.com.atproto.admin.defs import AccountView as AdminDefsAccountView  # noqa: E402
