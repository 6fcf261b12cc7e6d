# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.label.queryLabels."""

from __future__ import annotations

from typing import Annotated

from atcontract.protocol.fields import Did, Model
from pydantic import MISSING, Field


class Output(Model):
    cursor: str | MISSING = MISSING
    labels: list[LabelDefsLabel]


class Params(Model):
    cursor: str | MISSING = MISSING
    limit: Annotated[int | MISSING, Field(description="Default: 50.", ge=1, le=250)] = MISSING
    sources: list[Did] | MISSING = MISSING
    uriPatterns: list[str]


# Imported last, because lexicons may refer to each other in a circle.
from atcontract.generated.models.com.atproto.label.defs import Label as LabelDefsLabel  # noqa: E402
