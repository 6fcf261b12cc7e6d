# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.identity.signPlcOperation."""

from __future__ import annotations

from atcontract.protocol.fields import ABSENT, AbsentType, Model, Unknown


class Input(Model):
    alsoKnownAs: list[str] | AbsentType = ABSENT
    rotationKeys: list[str] | AbsentType = ABSENT
    services: Unknown | AbsentType = ABSENT
    token: str | AbsentType = ABSENT
    verificationMethods: Unknown | AbsentType = ABSENT


class Output(Model):
    operation: Unknown
