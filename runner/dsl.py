"""Everything that the author of a check imports."""

from atcontract.client.account import Account
from atcontract.client.errors import Inconclusive, NoAnswer, Skip
from atcontract.client.exchange import Exchange
from atcontract.runner.check import (
    Check,
    Expectation,
    Needs,
    check,
    divergence,
    fixture,
    must,
    should,
)
from atcontract.runner.context import Context

__all__ = [
    "Account",
    "Check",
    "Context",
    "Exchange",
    "Expectation",
    "Inconclusive",
    "Needs",
    "NoAnswer",
    "Skip",
    "check",
    "divergence",
    "fixture",
    "must",
    "should",
]
