# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.repo.listMissingBlobs."""

from __future__ import annotations

from typing import Annotated

from atcontract.protocol.fields import ABSENT, AbsentType, AtUri, Cid, Model
from pydantic import Field


class Output(Model):
    blobs: list[RecordBlob]
    cursor: str | AbsentType = ABSENT


class Params(Model):
    cursor: str | AbsentType = ABSENT
    limit: Annotated[int | AbsentType, Field(description="Default: 500.", ge=1, le=1000)] = ABSENT


class RecordBlob(Model):
    type_: Annotated[str, Field(alias="$type")] = "com.atproto.repo.listMissingBlobs#recordBlob"
    cid: Cid
    recordUri: AtUri
