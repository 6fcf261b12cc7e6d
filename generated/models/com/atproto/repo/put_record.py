# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.repo.putRecord."""

from __future__ import annotations

from typing import Annotated

from atcontract.protocol.fields import ABSENT, AbsentType, AtIdentifier, AtUri, Cid, MaxUtf8, Model, Nsid, RecordKey, Unknown
from pydantic import Field


class Input(Model):
    collection: Nsid
    record: Unknown
    repo: AtIdentifier
    rkey: Annotated[RecordKey, MaxUtf8[512]]
    swapCommit: Cid | AbsentType = ABSENT
    swapRecord: Cid | None | AbsentType = ABSENT
    validate_: Annotated[bool | AbsentType, Field(alias="validate")] = ABSENT


class Output(Model):
    cid: Cid
    commit: RepoDefsCommitMeta | AbsentType = ABSENT
    uri: AtUri
    validationStatus: Annotated[str | AbsentType, Field(examples=["unknown", "valid"])] = ABSENT


# Imported last, because lexicons may refer to each other in a circle.
from atcontract.generated.models.com.atproto.repo.defs import CommitMeta as RepoDefsCommitMeta  # noqa: E402
