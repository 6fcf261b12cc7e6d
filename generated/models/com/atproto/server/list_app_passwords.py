# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.server.listAppPasswords."""

from __future__ import annotations

from typing import Annotated

from atcontract.protocol.fields import ABSENT, AbsentType, Datetime, Model
from pydantic import Field


class AppPassword(Model):
    type_: Annotated[str, Field(alias="$type")] = "com.atproto.server.listAppPasswords#appPassword"
    createdAt: Datetime
    name: str
    privileged: bool | AbsentType = ABSENT


class Output(Model):
    passwords: list[AppPassword]
