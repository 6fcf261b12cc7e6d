# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.admin.disableInviteCodes."""

from __future__ import annotations

from atcontract.protocol.fields import Model
from pydantic import MISSING


class Input(Model):
    accounts: list[str] | MISSING = MISSING
    codes: list[str] | MISSING = MISSING
