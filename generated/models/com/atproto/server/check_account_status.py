# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.server.checkAccountStatus."""

from __future__ import annotations

from atcontract.protocol.fields import Cid, Model


class Output(Model):
    activated: bool
    expectedBlobs: int
    importedBlobs: int
    indexedRecords: int
    privateStateValues: int
    repoBlocks: int
    repoCommit: Cid
    repoRev: str
    validDid: bool
