# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.temp.addReservedHandle."""

from __future__ import annotations

from atcontract.protocol.fields import Model


class Input(Model):
    handle: str


class Output(Model):
    pass
