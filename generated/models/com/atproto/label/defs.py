# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.label.defs."""

from __future__ import annotations

from typing import Annotated

from atcontract.protocol.fields import ABSENT, AbsentType, Cid, Datetime, Did, Language, MaxGraphemes, MaxUtf8, Model, Uri
from pydantic import Field
from typing_extensions import TypeAliasType


class Label(Model):
    type_: Annotated[str, Field(alias="$type")] = "com.atproto.label.defs#label"
    cid: Cid | AbsentType = ABSENT
    cts: Datetime
    exp: Datetime | AbsentType = ABSENT
    neg: bool | AbsentType = ABSENT
    sig: bytes | AbsentType = ABSENT
    src: Did
    uri: Uri
    val: Annotated[str, MaxUtf8[128]]
    ver: int | AbsentType = ABSENT


# Known values:
#   '!hide'
#   '!no-unauthenticated'
#   '!warn'
#   'bot'
#   'graphic-media'
#   'nudity'
#   'porn'
#   'sexual'
LabelValue = TypeAliasType("LabelValue", "str")


class LabelValueDefinition(Model):
    type_: Annotated[str, Field(alias="$type")] = "com.atproto.label.defs#labelValueDefinition"
    adultOnly: bool | AbsentType = ABSENT
    blurs: Annotated[str, Field(examples=["content", "media", "none"])]
    defaultSetting: Annotated[str | AbsentType, Field(description="Default: 'warn'.", examples=["hide", "ignore", "warn"])] = ABSENT
    identifier: Annotated[str, MaxUtf8[100], MaxGraphemes[100]]
    locales: list[LabelValueDefinitionStrings]
    severity: Annotated[str, Field(examples=["alert", "inform", "none"])]


class LabelValueDefinitionStrings(Model):
    type_: Annotated[str, Field(alias="$type")] = "com.atproto.label.defs#labelValueDefinitionStrings"
    description: Annotated[str, MaxUtf8[100000], MaxGraphemes[10000]]
    lang: Language
    name: Annotated[str, MaxUtf8[640], MaxGraphemes[64]]


class SelfLabel(Model):
    type_: Annotated[str, Field(alias="$type")] = "com.atproto.label.defs#selfLabel"
    val: Annotated[str, MaxUtf8[128]]


class SelfLabels(Model):
    type_: Annotated[str, Field(alias="$type")] = "com.atproto.label.defs#selfLabels"
    values: Annotated[list[SelfLabel], Field(max_length=10)]
