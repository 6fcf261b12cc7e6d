# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.server.reserveSigningKey."""

from __future__ import annotations

from atcontract.protocol.fields import Did, Model
from pydantic import MISSING


class Input(Model):
    did: Did | MISSING = MISSING


class Output(Model):
    signingKey: str
