# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.repo.applyWrites."""

from __future__ import annotations

from typing import Annotated

from atcontract.protocol.fields import ABSENT, AbsentType, AtIdentifier, AtUri, ByType, Cid, MaxUtf8, Model, Nsid, RecordKey, Unknown
from pydantic import Field


class Create(Model):
    type_: Annotated[str, Field(alias="$type")] = "com.atproto.repo.applyWrites#create"
    collection: Nsid
    rkey: Annotated[RecordKey, MaxUtf8[512]] | AbsentType = ABSENT
    value: Unknown


class CreateResult(Model):
    type_: Annotated[str, Field(alias="$type")] = "com.atproto.repo.applyWrites#createResult"
    cid: Cid
    uri: AtUri
    validationStatus: Annotated[str | AbsentType, Field(examples=["unknown", "valid"])] = ABSENT


class Delete(Model):
    type_: Annotated[str, Field(alias="$type")] = "com.atproto.repo.applyWrites#delete"
    collection: Nsid
    rkey: RecordKey


class DeleteResult(Model):
    type_: Annotated[str, Field(alias="$type")] = "com.atproto.repo.applyWrites#deleteResult"


class Input(Model):
    repo: AtIdentifier
    swapCommit: Cid | AbsentType = ABSENT
    validate_: Annotated[bool | AbsentType, Field(alias="validate")] = ABSENT
    writes: list[Annotated[Create | Delete | Update, ByType]]


class Output(Model):
    commit: RepoDefsCommitMeta | AbsentType = ABSENT
    results: list[Annotated[CreateResult | DeleteResult | UpdateResult, ByType]] | AbsentType = ABSENT


class Update(Model):
    type_: Annotated[str, Field(alias="$type")] = "com.atproto.repo.applyWrites#update"
    collection: Nsid
    rkey: RecordKey
    value: Unknown


class UpdateResult(Model):
    type_: Annotated[str, Field(alias="$type")] = "com.atproto.repo.applyWrites#updateResult"
    cid: Cid
    uri: AtUri
    validationStatus: Annotated[str | AbsentType, Field(examples=["unknown", "valid"])] = ABSENT


# Imported last, because lexicons may refer to each other in a circle.
from atcontract.generated.models.com.atproto.repo.defs import CommitMeta as RepoDefsCommitMeta  # noqa: E402
