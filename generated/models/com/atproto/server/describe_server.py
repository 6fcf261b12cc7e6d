# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.server.describeServer."""

from __future__ import annotations

from typing import Annotated

from atcontract.protocol.fields import ABSENT, AbsentType, Did, Model, Uri
from pydantic import Field


class Contact(Model):
    type_: Annotated[str, Field(alias="$type")] = "com.atproto.server.describeServer#contact"
    email: str | AbsentType = ABSENT


class Links(Model):
    type_: Annotated[str, Field(alias="$type")] = "com.atproto.server.describeServer#links"
    privacyPolicy: Uri | AbsentType = ABSENT
    termsOfService: Uri | AbsentType = ABSENT


class Output(Model):
    availableUserDomains: list[str]
    blobUploadLimit: int | AbsentType = ABSENT
    contact: Contact | AbsentType = ABSENT
    did: Did
    inviteCodeRequired: bool | AbsentType = ABSENT
    links: Links | AbsentType = ABSENT
    phoneVerificationRequired: bool | AbsentType = ABSENT
