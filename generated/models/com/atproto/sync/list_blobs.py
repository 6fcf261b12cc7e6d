# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.sync.listBlobs."""

from __future__ import annotations

from typing import Annotated

from atcontract.protocol.fields import ABSENT, AbsentType, Cid, Did, Model, Tid
from pydantic import Field


class Output(Model):
    cids: list[Cid]
    cursor: str | AbsentType = ABSENT


class Params(Model):
    cursor: str | AbsentType = ABSENT
    did: Did
    limit: Annotated[int | AbsentType, Field(description="Default: 500.", ge=1, le=1000)] = ABSENT
    since: Tid | AbsentType = ABSENT
