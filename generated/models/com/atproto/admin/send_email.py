# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.admin.sendEmail."""

from __future__ import annotations

from atcontract.protocol.fields import ABSENT, AbsentType, Did, Model


class Input(Model):
    comment: str | AbsentType = ABSENT
    content: str
    recipientDid: Did
    senderDid: Did
    subject: str | AbsentType = ABSENT


class Output(Model):
    sent: bool
