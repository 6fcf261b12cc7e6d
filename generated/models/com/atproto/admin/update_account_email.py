# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.admin.updateAccountEmail."""

from __future__ import annotations

from atcontract.protocol.fields import AtIdentifier, Model


class Input(Model):
    account: AtIdentifier
    email: str
