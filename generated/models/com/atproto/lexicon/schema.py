# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.lexicon.schema."""

from __future__ import annotations

from typing import Annotated, Literal

from atcontract.protocol.fields import RecordModel
from pydantic import Field


class Record(RecordModel):
    """Record key: 'nsid'."""

    type_: Annotated[Literal["com.atproto.lexicon.schema"], Field(alias="$type")] = "com.atproto.lexicon.schema"
    lexicon: int
