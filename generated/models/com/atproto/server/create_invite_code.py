# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.server.createInviteCode."""

from __future__ import annotations

from atcontract.protocol.fields import ABSENT, AbsentType, Did, Model


class Input(Model):
    forAccount: Did | AbsentType = ABSENT
    useCount: int


class Output(Model):
    code: str
