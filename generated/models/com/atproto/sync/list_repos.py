# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.sync.listRepos."""

from __future__ import annotations

from typing import Annotated

from atcontract.protocol.fields import ABSENT, AbsentType, Cid, Did, Model, Tid
from pydantic import Field


class Output(Model):
    cursor: str | AbsentType = ABSENT
    repos: list[Repo]


class Params(Model):
    cursor: str | AbsentType = ABSENT
    limit: Annotated[int | AbsentType, Field(description="Default: 500.", ge=1, le=1000)] = ABSENT


class Repo(Model):
    type_: Annotated[str, Field(alias="$type")] = "com.atproto.sync.listRepos#repo"
    active: bool | AbsentType = ABSENT
    did: Did
    head: Cid
    rev: Tid
    status: Annotated[str | AbsentType, Field(examples=["deactivated", "deleted", "desynchronized", "suspended", "takendown", "throttled"])] = ABSENT
