# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.sync.listBlobs."""

from __future__ import annotations

from typing import Annotated

from atcontract.protocol.fields import Cid, Did, Model, Tid
from pydantic import MISSING, Field


class Output(Model):
    cids: list[Cid]
    cursor: str | MISSING = MISSING


class Params(Model):
    cursor: str | MISSING = MISSING
    did: Did
    limit: Annotated[int | MISSING, Field(description="Default: 500.", ge=1, le=1000)] = MISSING
    since: Tid | MISSING = MISSING
