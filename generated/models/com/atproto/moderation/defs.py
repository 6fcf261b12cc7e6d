# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.moderation.defs."""

from __future__ import annotations

from typing import Literal

from atcontract.protocol.fields import Model
from typing_extensions import TypeAliasType

ReasonAppeal = TypeAliasType("ReasonAppeal", "Literal['com.atproto.moderation.defs#reasonAppeal']")


ReasonMisleading = TypeAliasType("ReasonMisleading", "Literal['com.atproto.moderation.defs#reasonMisleading']")


ReasonOther = TypeAliasType("ReasonOther", "Literal['com.atproto.moderation.defs#reasonOther']")


ReasonRude = TypeAliasType("ReasonRude", "Literal['com.atproto.moderation.defs#reasonRude']")


ReasonSexual = TypeAliasType("ReasonSexual", "Literal['com.atproto.moderation.defs#reasonSexual']")


ReasonSpam = TypeAliasType("ReasonSpam", "Literal['com.atproto.moderation.defs#reasonSpam']")


# Known values:
#   'com.atproto.moderation.defs#reasonAppeal'
#   'com.atproto.moderation.defs#reasonMisleading'
#   'com.atproto.moderation.defs#reasonOther'
#   'com.atproto.moderation.defs#reasonRude'
#   'com.atproto.moderation.defs#reasonSexual'
#   'com.atproto.moderation.defs#reasonSpam'
#   'com.atproto.moderation.defs#reasonViolation'
#   'tools.ozone.report.defs#reasonAppeal'
#   'tools.ozone.report.defs#reasonChildSafetyCSAM'
#   'tools.ozone.report.defs#reasonChildSafetyGroom'
#   'tools.ozone.report.defs#reasonChildSafetyHarassment'
#   'tools.ozone.report.defs#reasonChildSafetyOther'
#   'tools.ozone.report.defs#reasonChildSafetyPrivacy'
#   'tools.ozone.report.defs#reasonHarassmentDoxxing'
#   'tools.ozone.report.defs#reasonHarassmentHateSpeech'
#   'tools.ozone.report.defs#reasonHarassmentOther'
#   'tools.ozone.report.defs#reasonHarassmentTargeted'
#   'tools.ozone.report.defs#reasonHarassmentTroll'
#   'tools.ozone.report.defs#reasonMisleadingBot'
#   'tools.ozone.report.defs#reasonMisleadingElections'
#   'tools.ozone.report.defs#reasonMisleadingImpersonation'
#   'tools.ozone.report.defs#reasonMisleadingOther'
#   'tools.ozone.report.defs#reasonMisleadingScam'
#   'tools.ozone.report.defs#reasonMisleadingSpam'
#   'tools.ozone.report.defs#reasonOther'
#   'tools.ozone.report.defs#reasonRuleBanEvasion'
#   'tools.ozone.report.defs#reasonRuleOther'
#   'tools.ozone.report.defs#reasonRuleProhibitedSales'
#   'tools.ozone.report.defs#reasonRuleSiteSecurity'
#   'tools.ozone.report.defs#reasonSelfHarmContent'
#   'tools.ozone.report.defs#reasonSelfHarmED'
#   'tools.ozone.report.defs#reasonSelfHarmOther'
#   'tools.ozone.report.defs#reasonSelfHarmStunts'
#   'tools.ozone.report.defs#reasonSelfHarmSubstances'
#   'tools.ozone.report.defs#reasonSexualAbuseContent'
#   'tools.ozone.report.defs#reasonSexualAnimal'
#   'tools.ozone.report.defs#reasonSexualDeepfake'
#   'tools.ozone.report.defs#reasonSexualNCII'
#   'tools.ozone.report.defs#reasonSexualOther'
#   'tools.ozone.report.defs#reasonSexualUnlabeled'
#   'tools.ozone.report.defs#reasonViolenceAnimal'
#   'tools.ozone.report.defs#reasonViolenceExtremistContent'
#   'tools.ozone.report.defs#reasonViolenceGlorification'
#   'tools.ozone.report.defs#reasonViolenceGraphicContent'
#   'tools.ozone.report.defs#reasonViolenceOther'
#   'tools.ozone.report.defs#reasonViolenceThreats'
#   'tools.ozone.report.defs#reasonViolenceTrafficking'
ReasonType = TypeAliasType("ReasonType", "str")


ReasonViolation = TypeAliasType("ReasonViolation", "Literal['com.atproto.moderation.defs#reasonViolation']")


# Known values:
#   'account'
#   'chat'
#   'record'
SubjectType = TypeAliasType("SubjectType", "str")
