# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.repo.listMissingBlobs."""

from __future__ import annotations

from typing import Annotated

from atcontract.protocol.fields import AtUri, Cid, Model
from pydantic import MISSING, Field


class Output(Model):
    blobs: list[RecordBlob]
    cursor: str | MISSING = MISSING


class Params(Model):
    cursor: str | MISSING = MISSING
    limit: Annotated[int | MISSING, Field(description="Default: 500.", ge=1, le=1000)] = MISSING


class RecordBlob(Model):
    type_: Annotated[str, Field(alias="$type")] = "com.atproto.repo.listMissingBlobs#recordBlob"
    cid: Cid
    recordUri: AtUri
