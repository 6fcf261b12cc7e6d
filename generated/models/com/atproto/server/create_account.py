# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.server.createAccount."""

from __future__ import annotations

from atcontract.protocol.fields import ABSENT, AbsentType, Did, Handle, Model, Unknown


class Input(Model):
    did: Did | AbsentType = ABSENT
    email: str | AbsentType = ABSENT
    handle: Handle
    inviteCode: str | AbsentType = ABSENT
    password: str | AbsentType = ABSENT
    plcOp: Unknown | AbsentType = ABSENT
    recoveryKey: str | AbsentType = ABSENT
    verificationCode: str | AbsentType = ABSENT
    verificationPhone: str | AbsentType = ABSENT


class Output(Model):
    accessJwt: str
    did: Did
    didDoc: Unknown | AbsentType = ABSENT
    handle: Handle
    refreshJwt: str
