# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.temp.checkSignupQueue."""

from __future__ import annotations

from atcontract.protocol.fields import Model
from pydantic import MISSING


class Output(Model):
    activated: bool
    estimatedTimeMs: int | MISSING = MISSING
    placeInQueue: int | MISSING = MISSING
