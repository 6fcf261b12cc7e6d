# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.admin.getAccountInfos."""

from __future__ import annotations

from atcontract.protocol.fields import Did, Model


class Output(Model):
    infos: list[AdminDefsAccountView]


class Params(Model):
    dids: list[Did]


# Imported last, because lexicons may refer to each other in a circle.
from atcontract.generated.models.com.atproto.admin.defs import AccountView as AdminDefsAccountView  # noqa: E402
