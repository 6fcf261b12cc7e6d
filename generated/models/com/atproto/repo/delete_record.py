# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.repo.deleteRecord."""

from __future__ import annotations

from atcontract.protocol.fields import ABSENT, AbsentType, AtIdentifier, Cid, Model, Nsid, RecordKey


class Input(Model):
    collection: Nsid
    repo: AtIdentifier
    rkey: RecordKey
    swapCommit: Cid | AbsentType = ABSENT
    swapRecord: Cid | AbsentType = ABSENT


class Output(Model):
    commit: RepoDefsCommitMeta | AbsentType = ABSENT


# Imported last, because lexicons may refer to each other in a circle.
from atcontract.generated.models.com.atproto.repo.defs import CommitMeta as RepoDefsCommitMeta  # noqa: E402
