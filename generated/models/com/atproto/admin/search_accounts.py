# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.admin.searchAccounts."""

from __future__ import annotations

from typing import Annotated

from atcontract.protocol.fields import Model
from pydantic import MISSING, Field


class Output(Model):
    accounts: list[AdminDefsAccountView]
    cursor: str | MISSING = MISSING


class Params(Model):
    cursor: str | MISSING = MISSING
    email: str | MISSING = MISSING
    limit: Annotated[int | MISSING, Field(description="Default: 50.", ge=1, le=100)] = MISSING


# Imported last, because lexicons may refer to each other in a circle.
from atcontract.generated.models.com.atproto.admin.defs import AccountView as AdminDefsAccountView  # noqa: E402
