# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.temp.checkSignupQueue."""

from __future__ import annotations

from atcontract.protocol.fields import ABSENT, AbsentType, Model


class Output(Model):
    activated: bool
    estimatedTimeMs: int | AbsentType = ABSENT
    placeInQueue: int | AbsentType = ABSENT
