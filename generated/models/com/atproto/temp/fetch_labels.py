# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.temp.fetchLabels."""

from __future__ import annotations

from typing import Annotated

from atcontract.protocol.fields import ABSENT, AbsentType, Model
from pydantic import Field


class Output(Model):
    labels: list[LabelDefsLabel]


class Params(Model):
    limit: Annotated[int | AbsentType, Field(description="Default: 50.", ge=1, le=250)] = ABSENT
    since: int | AbsentType = ABSENT


# Imported last, because lexicons may refer to each other in a circle.
from atcontract.generated.models.com.atproto.label.defs import Label as LabelDefsLabel  # noqa: E402
