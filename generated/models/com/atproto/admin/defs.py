# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.admin.defs."""

from __future__ import annotations

from typing import Annotated

from atcontract.protocol.fields import AtUri, Cid, Datetime, Did, Handle, Model, Unknown
from pydantic import MISSING, Field


class AccountView(Model):
    type_: Annotated[str, Field(alias="$type")] = "com.atproto.admin.defs#accountView"
    deactivatedAt: Datetime | MISSING = MISSING
    did: Did
    email: str | MISSING = MISSING
    emailConfirmedAt: Datetime | MISSING = MISSING
    handle: Handle
    indexedAt: Datetime
    inviteNote: str | MISSING = MISSING
    invitedBy: ServerDefsInviteCode | MISSING = MISSING
    invites: list[ServerDefsInviteCode] | MISSING = MISSING
    invitesDisabled: bool | MISSING = MISSING
    relatedRecords: list[Unknown] | MISSING = MISSING
    threatSignatures: list[ThreatSignature] | MISSING = MISSING


class RepoBlobRef(Model):
    type_: Annotated[str, Field(alias="$type")] = "com.atproto.admin.defs#repoBlobRef"
    cid: Cid
    did: Did
    recordUri: AtUri | MISSING = MISSING


class RepoRef(Model):
    type_: Annotated[str, Field(alias="$type")] = "com.atproto.admin.defs#repoRef"
    did: Did


class StatusAttr(Model):
    type_: Annotated[str, Field(alias="$type")] = "com.atproto.admin.defs#statusAttr"
    applied: bool
    ref: str | MISSING = MISSING


class ThreatSignature(Model):
    type_: Annotated[str, Field(alias="$type")] = "com.atproto.admin.defs#threatSignature"
    property: str
    value: str


# Imported last, because lexicons may refer to each other in a circle.
from atcontract.generated.models.com.atproto.server.defs import InviteCode as ServerDefsInviteCode  # noqa: E402
