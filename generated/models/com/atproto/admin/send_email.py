# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.admin.sendEmail."""

from __future__ import annotations

from atcontract.protocol.fields import Did, Model
from pydantic import MISSING


class Input(Model):
    comment: str | MISSING = MISSING
    content: str
    recipientDid: Did
    senderDid: Did
    subject: str | MISSING = MISSING


class Output(Model):
    sent: bool
