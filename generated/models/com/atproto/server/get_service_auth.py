# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.server.getServiceAuth."""

from __future__ import annotations

from typing import Annotated

from atcontract.protocol.fields import MaxUtf8, Model, Nsid
from pydantic import MISSING


class Output(Model):
    token: str


class Params(Model):
    aud: Annotated[str, MaxUtf8[2048]]
    exp: int | MISSING = MISSING
    lxm: Nsid | MISSING = MISSING
