# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.server.resetPassword."""

from __future__ import annotations

from atcontract.protocol.fields import Model


class Input(Model):
    password: str
    token: str
