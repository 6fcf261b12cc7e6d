# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.label.subscribeLabels."""

from __future__ import annotations

from typing import Annotated

from atcontract.protocol.fields import ABSENT, AbsentType, ByType, Model, Unlisted
from pydantic import Field
from typing_extensions import TypeAliasType


class Info(Model):
    type_: Annotated[str, Field(alias="$type")] = "com.atproto.label.subscribeLabels#info"
    message: str | AbsentType = ABSENT
    name: Annotated[str, Field(examples=["OutdatedCursor"])]


class Labels(Model):
    type_: Annotated[str, Field(alias="$type")] = "com.atproto.label.subscribeLabels#labels"
    labels: list[LabelDefsLabel]
    seq: int


Message = TypeAliasType("Message", "Annotated[Info | Labels | Unlisted, ByType]")


class Params(Model):
    cursor: int | AbsentType = ABSENT


# Imported last, because lexicons may refer to each other in a circle.
from atcontract.generated.models.com.atproto.label.defs import Label as LabelDefsLabel  # noqa: E402
