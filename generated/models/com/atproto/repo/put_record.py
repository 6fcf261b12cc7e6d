# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.repo.putRecord."""

from __future__ import annotations

from typing import Annotated

from atcontract.protocol.fields import AtIdentifier, AtUri, Cid, MaxUtf8, Model, Nsid, RecordKey, Unknown
from pydantic import MISSING, Field


class Input(Model):
    collection: Nsid
    record: Unknown
    repo: AtIdentifier
    rkey: Annotated[RecordKey, MaxUtf8[512]]
    swapCommit: Cid | MISSING = MISSING
    swapRecord: Cid | None | MISSING = MISSING
    validate_: Annotated[bool | MISSING, Field(alias="validate")] = MISSING


class Output(Model):
    cid: Cid
    commit: RepoDefsCommitMeta | MISSING = MISSING
    uri: AtUri
    validationStatus: Annotated[str | MISSING, Field(examples=["unknown", "valid"])] = MISSING


# Imported last, because lexicons may refer to each other in a circle.
from atcontract.generated.models.com.atproto.repo.defs import CommitMeta as RepoDefsCommitMeta  # noqa: E402
