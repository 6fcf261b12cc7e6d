# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.server.reserveSigningKey."""

from __future__ import annotations

from atcontract.protocol.fields import ABSENT, AbsentType, Did, Model


class Input(Model):
    did: Did | AbsentType = ABSENT


class Output(Model):
    signingKey: str
