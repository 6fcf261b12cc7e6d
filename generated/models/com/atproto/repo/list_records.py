# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.repo.listRecords."""

from __future__ import annotations

from typing import Annotated

from atcontract.protocol.fields import ABSENT, AbsentType, AtIdentifier, AtUri, Cid, Model, Nsid, Unknown
from pydantic import Field


class Output(Model):
    cursor: str | AbsentType = ABSENT
    records: list[Record]


class Params(Model):
    collection: Nsid
    cursor: str | AbsentType = ABSENT
    limit: Annotated[int | AbsentType, Field(description="Default: 50.", ge=1, le=100)] = ABSENT
    repo: AtIdentifier
    reverse: bool | AbsentType = ABSENT


class Record(Model):
    type_: Annotated[str, Field(alias="$type")] = "com.atproto.repo.listRecords#record"
    cid: Cid
    uri: AtUri
    value: Unknown
