# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.temp.dereferenceScope."""

from __future__ import annotations

from atcontract.protocol.fields import Model


class Output(Model):
    scope: str


class Params(Model):
    scope: str
