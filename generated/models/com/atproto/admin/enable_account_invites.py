# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.admin.enableAccountInvites."""

from __future__ import annotations

from atcontract.protocol.fields import Did, Model
from pydantic import MISSING


class Input(Model):
    account: Did
    note: str | MISSING = MISSING
