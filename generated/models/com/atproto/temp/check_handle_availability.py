# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.temp.checkHandleAvailability."""

from __future__ import annotations

from typing import Annotated

from atcontract.protocol.fields import ABSENT, AbsentType, ByType, Datetime, Handle, Model, Unlisted
from pydantic import Field


class Output(Model):
    handle: Handle
    result: Annotated[ResultAvailable | ResultUnavailable | Unlisted, ByType]


class Params(Model):
    birthDate: Datetime | AbsentType = ABSENT
    email: str | AbsentType = ABSENT
    handle: Handle


class ResultAvailable(Model):
    type_: Annotated[str, Field(alias="$type")] = "com.atproto.temp.checkHandleAvailability#resultAvailable"


class ResultUnavailable(Model):
    type_: Annotated[str, Field(alias="$type")] = "com.atproto.temp.checkHandleAvailability#resultUnavailable"
    suggestions: list[Suggestion]


class Suggestion(Model):
    type_: Annotated[str, Field(alias="$type")] = "com.atproto.temp.checkHandleAvailability#suggestion"
    handle: Handle
    method: str
