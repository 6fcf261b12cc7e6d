# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.sync.getBlob."""

from __future__ import annotations

from atcontract.protocol.fields import Cid, Did, Model


class Params(Model):
    cid: Cid
    did: Did
