# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.sync.listHosts."""

from __future__ import annotations

from typing import Annotated

from atcontract.protocol.fields import Model
from pydantic import MISSING, Field


class Host(Model):
    type_: Annotated[str, Field(alias="$type")] = "com.atproto.sync.listHosts#host"
    accountCount: int | MISSING = MISSING
    hostname: str
    seq: int | MISSING = MISSING
    status: SyncDefsHostStatus | MISSING = MISSING


class Output(Model):
    cursor: str | MISSING = MISSING
    hosts: list[Host]


class Params(Model):
    cursor: str | MISSING = MISSING
    limit: Annotated[int | MISSING, Field(description="Default: 200.", ge=1, le=1000)] = MISSING


# Imported last, because lexicons may refer to each other in a circle.
from atcontract.generated.models.com.atproto.sync.defs import HostStatus as SyncDefsHostStatus  # noqa: E402
