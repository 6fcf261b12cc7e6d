# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.identity.submitPlcOperation."""

from __future__ import annotations

from atcontract.protocol.fields import Model, Unknown


class Input(Model):
    operation: Unknown
