# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.moderation.createReport."""

from __future__ import annotations

from typing import Annotated

from atcontract.protocol.fields import ABSENT, AbsentType, ByType, Datetime, Did, MaxGraphemes, MaxUtf8, Model, Unknown, Unlisted
from pydantic import Field


class Input(Model):
    modTool: ModTool | AbsentType = ABSENT
    reason: Annotated[str, MaxUtf8[20000], MaxGraphemes[2000]] | AbsentType = ABSENT
    reasonType: ModerationDefsReasonType
    subject: Annotated[AdminDefsRepoRef | RepoStrongRef | Unlisted, ByType]


class ModTool(Model):
    type_: Annotated[str, Field(alias="$type")] = "com.atproto.moderation.createReport#modTool"
    meta: Unknown | AbsentType = ABSENT
    name: str


class Output(Model):
    createdAt: Datetime
    id: int
    reason: Annotated[str, MaxUtf8[20000], MaxGraphemes[2000]] | AbsentType = ABSENT
    reasonType: ModerationDefsReasonType
    reportedBy: Did
    subject: Annotated[AdminDefsRepoRef | RepoStrongRef | Unlisted, ByType]


# Imported last, because lexicons may refer to each other in a circle.
from atcontract.generated.models.com.atproto.admin.defs import RepoRef as AdminDefsRepoRef  # noqa: E402
from atcontract.generated.models.com.atproto.moderation.defs import ReasonType as ModerationDefsReasonType  # noqa: E402
from atcontract.generated.models.com.atproto.repo.strong_ref import Main as RepoStrongRef  # noqa: E402
