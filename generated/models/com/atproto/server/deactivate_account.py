# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.server.deactivateAccount."""

from __future__ import annotations

from atcontract.protocol.fields import ABSENT, AbsentType, Datetime, Model


class Input(Model):
    deleteAfter: Datetime | AbsentType = ABSENT
