# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.repo.deleteRecord."""

from __future__ import annotations

from atcontract.protocol.fields import AtIdentifier, Cid, Model, Nsid, RecordKey
from pydantic import MISSING


class Input(Model):
    collection: Nsid
    repo: AtIdentifier
    rkey: RecordKey
    swapCommit: Cid | MISSING = MISSING
    swapRecord: Cid | MISSING = MISSING


class Output(Model):
    commit: RepoDefsCommitMeta | MISSING = MISSING


# Imported last, because lexicons may refer to each other in a circle.
from atcontract.generated.models.com.atproto.repo.defs import CommitMeta as RepoDefsCommitMeta  # noqa: E402
