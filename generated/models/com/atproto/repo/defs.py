# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.repo.defs."""

from __future__ import annotations

from typing import Annotated

from atcontract.protocol.fields import Cid, Model, Tid
from pydantic import Field


class CommitMeta(Model):
    type_: Annotated[str, Field(alias="$type")] = "com.atproto.repo.defs#commitMeta"
    cid: Cid
    rev: Tid
