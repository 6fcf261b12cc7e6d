# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.identity.resolveIdentity."""

from __future__ import annotations

from atcontract.protocol.fields import AtIdentifier, Model
from typing_extensions import TypeAliasType

Output = TypeAliasType("Output", "IdentityDefsIdentityInfo")


class Params(Model):
    identifier: AtIdentifier


# Imported last, because lexicons may refer to each other in a circle.
from atcontract.generated.models.com.atproto.identity.defs import IdentityInfo as IdentityDefsIdentityInfo  # noqa: E402
