# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.repo.getRecord."""

from __future__ import annotations

from atcontract.protocol.fields import AtIdentifier, AtUri, Cid, Model, Nsid, RecordKey, Unknown
from pydantic import MISSING


class Output(Model):
    cid: Cid | MISSING = MISSING
    uri: AtUri
    value: Unknown


class Params(Model):
    cid: Cid | MISSING = MISSING
    collection: Nsid
    repo: AtIdentifier
    rkey: RecordKey
