# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.sync.getRecord."""

from __future__ import annotations

from atcontract.protocol.fields import Did, Model, Nsid, RecordKey


class Params(Model):
    collection: Nsid
    did: Did
    rkey: RecordKey
