# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.admin.getSubjectStatus."""

from __future__ import annotations

from typing import Annotated

from atcontract.protocol.fields import AtUri, ByType, Cid, Did, Model, Unlisted
from pydantic import MISSING


class Output(Model):
    deactivated: AdminDefsStatusAttr | MISSING = MISSING
    subject: Annotated[AdminDefsRepoBlobRef | AdminDefsRepoRef | RepoStrongRef | Unlisted, ByType]
    takedown: AdminDefsStatusAttr | MISSING = MISSING


class Params(Model):
    blob: Cid | MISSING = MISSING
    did: Did | MISSING = MISSING
    uri: AtUri | MISSING = MISSING


# Imported last, because lexicons may refer to each other in a circle.
from atcontract.generated.models.com.atproto.admin.defs import RepoBlobRef as AdminDefsRepoBlobRef  # noqa: E402
from atcontract.generated.models.com.atproto.admin.defs import RepoRef as AdminDefsRepoRef  # noqa: E402
from atcontract.generated.models.com.atproto.admin.defs import StatusAttr as AdminDefsStatusAttr  # noqa: E402
from atcontract.generated.models.com.atproto.repo.strong_ref import Main as RepoStrongRef  # noqa: E402
