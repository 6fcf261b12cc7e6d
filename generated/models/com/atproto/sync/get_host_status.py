# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.sync.getHostStatus."""

from __future__ import annotations

from atcontract.protocol.fields import Model
from pydantic import MISSING


class Output(Model):
    accountCount: int | MISSING = MISSING
    hostname: str
    seq: int | MISSING = MISSING
    status: SyncDefsHostStatus | MISSING = MISSING


class Params(Model):
    hostname: str


# Imported last, because lexicons may refer to each other in a circle.
from atcontract.generated.models.com.atproto.sync.defs import HostStatus as SyncDefsHostStatus  # noqa: E402
