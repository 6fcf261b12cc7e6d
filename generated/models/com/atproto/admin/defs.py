# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.admin.defs."""

from __future__ import annotations

from typing import Annotated

from atcontract.protocol.fields import ABSENT, AbsentType, AtUri, Cid, Datetime, Did, Handle, Model, Unknown
from pydantic import Field


class AccountView(Model):
    type_: Annotated[str, Field(alias="$type")] = "com.atproto.admin.defs#accountView"
    deactivatedAt: Datetime | AbsentType = ABSENT
    did: Did
    email: str | AbsentType = ABSENT
    emailConfirmedAt: Datetime | AbsentType = ABSENT
    handle: Handle
    indexedAt: Datetime
    inviteNote: str | AbsentType = ABSENT
    invitedBy: ServerDefsInviteCode | AbsentType = ABSENT
    invites: list[ServerDefsInviteCode] | AbsentType = ABSENT
    invitesDisabled: bool | AbsentType = ABSENT
    relatedRecords: list[Unknown] | AbsentType = ABSENT
    threatSignatures: list[ThreatSignature] | AbsentType = ABSENT


class RepoBlobRef(Model):
    type_: Annotated[str, Field(alias="$type")] = "com.atproto.admin.defs#repoBlobRef"
    cid: Cid
    did: Did
    recordUri: AtUri | AbsentType = ABSENT


class RepoRef(Model):
    type_: Annotated[str, Field(alias="$type")] = "com.atproto.admin.defs#repoRef"
    did: Did


class StatusAttr(Model):
    type_: Annotated[str, Field(alias="$type")] = "com.atproto.admin.defs#statusAttr"
    applied: bool
    ref: str | AbsentType = ABSENT


class ThreatSignature(Model):
    type_: Annotated[str, Field(alias="$type")] = "com.atproto.admin.defs#threatSignature"
    property: str
    value: str


# Imported last, because lexicons may refer to each other in a circle.
from atcontract.generated.models.com.atproto.server.defs import InviteCode as ServerDefsInviteCode  # noqa: E402
