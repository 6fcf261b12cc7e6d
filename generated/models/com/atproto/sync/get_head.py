# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.sync.getHead."""

from __future__ import annotations

from atcontract.protocol.fields import Cid, Did, Model


class Output(Model):
    root: Cid


class Params(Model):
    did: Did
