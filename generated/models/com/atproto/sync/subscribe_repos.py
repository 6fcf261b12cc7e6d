# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.sync.subscribeRepos."""

from __future__ import annotations

from typing import Annotated

from atcontract.protocol.fields import ABSENT, AbsentType, ByType, CidLink, Datetime, Did, Handle, MaxBytes, Model, Tid, Unlisted
from pydantic import Field
from typing_extensions import TypeAliasType


class Account(Model):
    type_: Annotated[str, Field(alias="$type")] = "com.atproto.sync.subscribeRepos#account"
    active: bool
    did: Did
    seq: int
    status: Annotated[str | AbsentType, Field(examples=["deactivated", "deleted", "desynchronized", "suspended", "takendown", "throttled"])] = ABSENT
    time: Datetime


class Commit(Model):
    type_: Annotated[str, Field(alias="$type")] = "com.atproto.sync.subscribeRepos#commit"
    blobs: Annotated[list[CidLink], Field(description="Deprecated.")]
    blocks: Annotated[bytes, MaxBytes[2000000]]
    commit: CidLink
    ops: Annotated[list[RepoOp], Field(max_length=200)]
    prevData: CidLink | AbsentType = ABSENT
    rebase: Annotated[bool, Field(description="Deprecated.")]
    repo: Did
    rev: Tid
    seq: int
    since: Tid | None
    time: Datetime
    tooBig: Annotated[bool, Field(description="Deprecated.")]


class Identity(Model):
    type_: Annotated[str, Field(alias="$type")] = "com.atproto.sync.subscribeRepos#identity"
    did: Did
    handle: Handle | AbsentType = ABSENT
    seq: int
    time: Datetime


class Info(Model):
    type_: Annotated[str, Field(alias="$type")] = "com.atproto.sync.subscribeRepos#info"
    message: str | AbsentType = ABSENT
    name: Annotated[str, Field(examples=["OutdatedCursor"])]


Message = TypeAliasType("Message", "Annotated[Account | Commit | Identity | Info | Sync | Unlisted, ByType]")


class Params(Model):
    cursor: int | AbsentType = ABSENT


class RepoOp(Model):
    type_: Annotated[str, Field(alias="$type")] = "com.atproto.sync.subscribeRepos#repoOp"
    action: Annotated[str, Field(examples=["create", "delete", "update"])]
    cid: CidLink | None
    path: str
    prev: CidLink | AbsentType = ABSENT


class Sync(Model):
    type_: Annotated[str, Field(alias="$type")] = "com.atproto.sync.subscribeRepos#sync"
    blocks: Annotated[bytes, MaxBytes[10000]]
    did: Did
    rev: str
    seq: int
    time: Datetime
