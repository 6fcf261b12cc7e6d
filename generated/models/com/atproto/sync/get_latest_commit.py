# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.sync.getLatestCommit."""

from __future__ import annotations

from atcontract.protocol.fields import Cid, Did, Model, Tid


class Output(Model):
    cid: Cid
    rev: Tid


class Params(Model):
    did: Did
