# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.server.updateEmail."""

from __future__ import annotations

from atcontract.protocol.fields import ABSENT, AbsentType, Model


class Input(Model):
    email: str
    emailAuthFactor: bool | AbsentType = ABSENT
    token: str | AbsentType = ABSENT
