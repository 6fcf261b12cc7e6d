# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.server.describeServer."""

from __future__ import annotations

from typing import Annotated

from atcontract.protocol.fields import Did, Model, Uri
from pydantic import MISSING, Field


class Contact(Model):
    type_: Annotated[str, Field(alias="$type")] = "com.atproto.server.describeServer#contact"
    email: str | MISSING = MISSING


class Links(Model):
    type_: Annotated[str, Field(alias="$type")] = "com.atproto.server.describeServer#links"
    privacyPolicy: Uri | MISSING = MISSING
    termsOfService: Uri | MISSING = MISSING


class Output(Model):
    availableUserDomains: list[str]
    blobUploadLimit: int | MISSING = MISSING
    contact: Contact | MISSING = MISSING
    did: Did
    inviteCodeRequired: bool | MISSING = MISSING
    links: Links | MISSING = MISSING
    phoneVerificationRequired: bool | MISSING = MISSING
