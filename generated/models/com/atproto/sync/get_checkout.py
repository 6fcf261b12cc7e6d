# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.sync.getCheckout."""

from __future__ import annotations

from atcontract.protocol.fields import Did, Model


class Params(Model):
    did: Did
