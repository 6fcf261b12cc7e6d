# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.repo.strongRef."""

from __future__ import annotations

from typing import Annotated

from atcontract.protocol.fields import AtUri, Cid, Model
from pydantic import Field


class Main(Model):
    type_: Annotated[str, Field(alias="$type")] = "com.atproto.repo.strongRef"
    cid: Cid
    uri: AtUri
