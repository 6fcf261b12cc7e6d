# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.sync.getHostStatus."""

from __future__ import annotations

from atcontract.protocol.fields import ABSENT, AbsentType, Model


class Output(Model):
    accountCount: int | AbsentType = ABSENT
    hostname: str
    seq: int | AbsentType = ABSENT
    status: SyncDefsHostStatus | AbsentType = ABSENT


class Params(Model):
    hostname: str


# Imported last, because lexicons may refer to each other in a circle.
from atcontract.generated.models.com.atproto.sync.defs import HostStatus as SyncDefsHostStatus  # noqa: E402
