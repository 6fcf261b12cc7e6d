"""Everything that the author of a check imports."""

from atcontract.client.account import Account
from atcontract.client.errors import (
    BrokenPrerequisite,
    Inconclusive,
    NeedsOption,
    NoAnswer,
    Skip,
    Unserved,
)
from atcontract.client.exchange import Exchange
from atcontract.runner.check import (
    AccountKind,
    Check,
    Expectation,
    Fixture,
    Level,
    Needs,
    check,
    divergence,
    fixture,
    must,
    should,
)
from atcontract.runner.context import Context, quietly
from atcontract.runner.evidence import same
from atcontract.settings import Settings
from atcontract.target.discovery import NO_SUCH_METHOD
from atcontract.target.factory import AccountFactory
from atcontract.target.mail import NoMail
from atcontract.target.modes import Mode
from atcontract.target.signup import HANDLE_PREFIX, is_about_invites, is_ours

__all__ = [
    "HANDLE_PREFIX",
    "NO_SUCH_METHOD",
    "Account",
    "AccountFactory",
    "AccountKind",
    "BrokenPrerequisite",
    "Check",
    "Context",
    "Exchange",
    "Expectation",
    "Fixture",
    "Inconclusive",
    "Level",
    "Mode",
    "Needs",
    "NeedsOption",
    "NoAnswer",
    "NoMail",
    "Settings",
    "Skip",
    "Unserved",
    "check",
    "divergence",
    "fixture",
    "is_about_invites",
    "is_ours",
    "must",
    "quietly",
    "same",
    "should",
]
