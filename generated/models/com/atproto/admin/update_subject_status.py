# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.admin.updateSubjectStatus."""

from __future__ import annotations

from typing import Annotated

from atcontract.protocol.fields import ABSENT, AbsentType, ByType, Model, Unlisted


class Input(Model):
    deactivated: AdminDefsStatusAttr | AbsentType = ABSENT
    subject: Annotated[AdminDefsRepoBlobRef | AdminDefsRepoRef | RepoStrongRef | Unlisted, ByType]
    takedown: AdminDefsStatusAttr | AbsentType = ABSENT


class Output(Model):
    subject: Annotated[AdminDefsRepoBlobRef | AdminDefsRepoRef | RepoStrongRef | Unlisted, ByType]
    takedown: AdminDefsStatusAttr | AbsentType = ABSENT


# Imported last, because lexicons may refer to each other in a circle.
from atcontract.generated.models.com.atproto.admin.defs import RepoBlobRef as AdminDefsRepoBlobRef  # noqa: E402
from atcontract.generated.models.com.atproto.admin.defs import RepoRef as AdminDefsRepoRef  # noqa: E402
from atcontract.generated.models.com.atproto.admin.defs import StatusAttr as AdminDefsStatusAttr  # noqa: E402
from atcontract.generated.models.com.atproto.repo.strong_ref import Main as RepoStrongRef  # noqa: E402
