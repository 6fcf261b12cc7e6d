# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.admin.updateAccountHandle."""

from __future__ import annotations

from atcontract.protocol.fields import Did, Handle, Model


class Input(Model):
    did: Did
    handle: Handle
