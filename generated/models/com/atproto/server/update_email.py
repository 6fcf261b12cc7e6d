# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.server.updateEmail."""

from __future__ import annotations

from atcontract.protocol.fields import Model
from pydantic import MISSING


class Input(Model):
    email: str
    emailAuthFactor: bool | MISSING = MISSING
    token: str | MISSING = MISSING
