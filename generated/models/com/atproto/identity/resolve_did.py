# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.identity.resolveDid."""

from __future__ import annotations

from atcontract.protocol.fields import Did, Model, Unknown


class Output(Model):
    didDoc: Unknown


class Params(Model):
    did: Did
