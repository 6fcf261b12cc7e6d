"""The checks of the pinned lexicons: each generated contract with its hand-written note."""

from collections.abc import Sequence
from functools import cache

from atcontract.generated.contracts import CONTRACTS
from atcontract.runner.check import Check

ENDPOINTS = CONTRACTS.types


def pin_checks(prefixes: Sequence[str] = ("",)) -> list[Check]:
    """Those whose id starts with one of `prefixes`. No other contract is loaded."""
    return [_check(nsid) for nsid in ENDPOINTS if f"contract.{nsid}".startswith(tuple(prefixes))]


@cache
def _check(nsid: str) -> Check:
    # These take over 100 ms to import, which a run without contracts should not pay.
    from atcontract.handwritten.notes import NOTES
    from atcontract.runner.contracts.checks import contract_checks

    return contract_checks([CONTRACTS.of(nsid)], NOTES)[0]
