# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.identity.updateHandle."""

from __future__ import annotations

from atcontract.protocol.fields import Handle, Model


class Input(Model):
    handle: Handle
