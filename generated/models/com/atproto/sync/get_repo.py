# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.sync.getRepo."""

from __future__ import annotations

from atcontract.protocol.fields import ABSENT, AbsentType, Did, Model, Tid


class Params(Model):
    did: Did
    since: Tid | AbsentType = ABSENT
