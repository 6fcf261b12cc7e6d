# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.server.createAccount."""

from __future__ import annotations

from atcontract.protocol.fields import Did, Handle, Model, Unknown
from pydantic import MISSING


class Input(Model):
    did: Did | MISSING = MISSING
    email: str | MISSING = MISSING
    handle: Handle
    inviteCode: str | MISSING = MISSING
    password: str | MISSING = MISSING
    plcOp: Unknown | MISSING = MISSING
    recoveryKey: str | MISSING = MISSING
    verificationCode: str | MISSING = MISSING
    verificationPhone: str | MISSING = MISSING


class Output(Model):
    accessJwt: str
    did: Did
    didDoc: Unknown | MISSING = MISSING
    handle: Handle
    refreshJwt: str
