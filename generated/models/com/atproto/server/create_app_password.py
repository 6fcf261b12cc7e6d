# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.server.createAppPassword."""

from __future__ import annotations

from typing import Annotated

from atcontract.protocol.fields import ABSENT, AbsentType, Datetime, Model
from pydantic import Field
from typing_extensions import TypeAliasType


class AppPassword(Model):
    type_: Annotated[str, Field(alias="$type")] = "com.atproto.server.createAppPassword#appPassword"
    createdAt: Datetime
    name: str
    password: str
    privileged: bool | AbsentType = ABSENT


class Input(Model):
    name: str
    privileged: bool | AbsentType = ABSENT


Output = TypeAliasType("Output", "AppPassword")
