# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.admin.updateAccountPassword."""

from __future__ import annotations

from atcontract.protocol.fields import Did, Model


class Input(Model):
    did: Did
    password: str
