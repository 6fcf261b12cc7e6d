# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.repo.describeRepo."""

from __future__ import annotations

from atcontract.protocol.fields import AtIdentifier, Did, Handle, Model, Nsid, Unknown


class Output(Model):
    collections: list[Nsid]
    did: Did
    didDoc: Unknown
    handle: Handle
    handleIsCorrect: bool


class Params(Model):
    repo: AtIdentifier
