# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.repo.getRecord."""

from __future__ import annotations

from atcontract.protocol.fields import ABSENT, AbsentType, AtIdentifier, AtUri, Cid, Model, Nsid, RecordKey, Unknown


class Output(Model):
    cid: Cid | AbsentType = ABSENT
    uri: AtUri
    value: Unknown


class Params(Model):
    cid: Cid | AbsentType = ABSENT
    collection: Nsid
    repo: AtIdentifier
    rkey: RecordKey
