# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.server.requestEmailUpdate."""

from __future__ import annotations

from atcontract.protocol.fields import Model


class Output(Model):
    tokenRequired: bool
