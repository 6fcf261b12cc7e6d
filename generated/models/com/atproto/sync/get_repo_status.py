# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.sync.getRepoStatus."""

from __future__ import annotations

from typing import Annotated

from atcontract.protocol.fields import ABSENT, AbsentType, Did, Model, Tid
from pydantic import Field


class Output(Model):
    active: bool
    did: Did
    rev: Tid | AbsentType = ABSENT
    status: Annotated[str | AbsentType, Field(examples=["deactivated", "deleted", "desynchronized", "suspended", "takendown", "throttled"])] = ABSENT


class Params(Model):
    did: Did
