# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.admin.disableInviteCodes."""

from __future__ import annotations

from atcontract.protocol.fields import ABSENT, AbsentType, Model


class Input(Model):
    accounts: list[str] | AbsentType = ABSENT
    codes: list[str] | AbsentType = ABSENT
