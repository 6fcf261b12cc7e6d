# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.sync.listRepos."""

from __future__ import annotations

from typing import Annotated

from atcontract.protocol.fields import Cid, Did, Model, Tid
from pydantic import MISSING, Field


class Output(Model):
    cursor: str | MISSING = MISSING
    repos: list[Repo]


class Params(Model):
    cursor: str | MISSING = MISSING
    limit: Annotated[int | MISSING, Field(description="Default: 500.", ge=1, le=1000)] = MISSING


class Repo(Model):
    type_: Annotated[str, Field(alias="$type")] = "com.atproto.sync.listRepos#repo"
    active: bool | MISSING = MISSING
    did: Did
    head: Cid
    rev: Tid
    status: Annotated[str | MISSING, Field(examples=["deactivated", "deleted", "desynchronized", "suspended", "takendown", "throttled"])] = MISSING
