# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.sync.listReposByCollection."""

from __future__ import annotations

from typing import Annotated

from atcontract.protocol.fields import ABSENT, AbsentType, Did, Model, Nsid
from pydantic import Field


class Output(Model):
    cursor: str | AbsentType = ABSENT
    repos: list[Repo]


class Params(Model):
    collection: Nsid
    cursor: str | AbsentType = ABSENT
    limit: Annotated[int | AbsentType, Field(description="Default: 500.", ge=1, le=2000)] = ABSENT


class Repo(Model):
    type_: Annotated[str, Field(alias="$type")] = "com.atproto.sync.listReposByCollection#repo"
    did: Did
