# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.sync.listHosts."""

from __future__ import annotations

from typing import Annotated

from atcontract.protocol.fields import ABSENT, AbsentType, Model
from pydantic import Field


class Host(Model):
    type_: Annotated[str, Field(alias="$type")] = "com.atproto.sync.listHosts#host"
    accountCount: int | AbsentType = ABSENT
    hostname: str
    seq: int | AbsentType = ABSENT
    status: SyncDefsHostStatus | AbsentType = ABSENT


class Output(Model):
    cursor: str | AbsentType = ABSENT
    hosts: list[Host]


class Params(Model):
    cursor: str | AbsentType = ABSENT
    limit: Annotated[int | AbsentType, Field(description="Default: 200.", ge=1, le=1000)] = ABSENT


# Imported last, because lexicons may refer to each other in a circle.
from atcontract.generated.models.com.atproto.sync.defs import HostStatus as SyncDefsHostStatus  # noqa: E402
