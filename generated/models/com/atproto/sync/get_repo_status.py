# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.sync.getRepoStatus."""

from __future__ import annotations

from typing import Annotated

from atcontract.protocol.fields import Did, Model, Tid
from pydantic import MISSING, Field


class Output(Model):
    active: bool
    did: Did
    rev: Tid | MISSING = MISSING
    status: Annotated[str | MISSING, Field(examples=["deactivated", "deleted", "desynchronized", "suspended", "takendown", "throttled"])] = MISSING


class Params(Model):
    did: Did
