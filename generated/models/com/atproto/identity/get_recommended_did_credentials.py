# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.identity.getRecommendedDidCredentials."""

from __future__ import annotations

from atcontract.protocol.fields import Model, Unknown
from pydantic import MISSING


class Output(Model):
    alsoKnownAs: list[str] | MISSING = MISSING
    rotationKeys: list[str] | MISSING = MISSING
    services: Unknown | MISSING = MISSING
    verificationMethods: Unknown | MISSING = MISSING
