# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.server.getServiceAuth."""

from __future__ import annotations

from typing import Annotated

from atcontract.protocol.fields import ABSENT, AbsentType, MaxUtf8, Model, Nsid


class Output(Model):
    token: str


class Params(Model):
    aud: Annotated[str, MaxUtf8[2048]]
    exp: int | AbsentType = ABSENT
    lxm: Nsid | AbsentType = ABSENT
