# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.repo.listRecords."""

from __future__ import annotations

from typing import Annotated

from atcontract.protocol.fields import AtIdentifier, AtUri, Cid, Model, Nsid, Unknown
from pydantic import MISSING, Field


class Output(Model):
    cursor: str | MISSING = MISSING
    records: list[Record]


class Params(Model):
    collection: Nsid
    cursor: str | MISSING = MISSING
    limit: Annotated[int | MISSING, Field(description="Default: 50.", ge=1, le=100)] = MISSING
    repo: AtIdentifier
    reverse: bool | MISSING = MISSING


class Record(Model):
    type_: Annotated[str, Field(alias="$type")] = "com.atproto.repo.listRecords#record"
    cid: Cid
    uri: AtUri
    value: Unknown
