# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.admin.enableAccountInvites."""

from __future__ import annotations

from atcontract.protocol.fields import ABSENT, AbsentType, Did, Model


class Input(Model):
    account: Did
    note: str | AbsentType = ABSENT
