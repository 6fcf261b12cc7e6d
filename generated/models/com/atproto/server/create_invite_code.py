# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.server.createInviteCode."""

from __future__ import annotations

from atcontract.protocol.fields import Did, Model
from pydantic import MISSING


class Input(Model):
    forAccount: Did | MISSING = MISSING
    useCount: int


class Output(Model):
    code: str
