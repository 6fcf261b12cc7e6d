# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.identity.resolveHandle."""

from __future__ import annotations

from atcontract.protocol.fields import Did, Handle, Model


class Output(Model):
    did: Did


class Params(Model):
    handle: Handle
