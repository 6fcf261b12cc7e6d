"""Which checks `--only` and `--skip` mean, and which the mode and options allow."""

from collections.abc import Sequence
from difflib import get_close_matches

from atcontract.client.errors import Skip
from atcontract.protocol.errors import InputError
from atcontract.runner.check import Check
from atcontract.runner.needs import need_mode, need_options
from atcontract.settings import Settings


def select(checks: Sequence[Check], only: Sequence[str], skip: Sequence[str]) -> list[Check]:
    only, skip = _split(only), _split(skip)
    for selector in (*only, *skip):
        if not any(_matches(selector, check) for check in checks):
            close = get_close_matches(selector, [check.id for check in checks], n=3)
            hint = f"did you mean {' or '.join(close)}?" if close else "see `atcontract list`"
            raise InputError(f"no check matches {selector!r}; {hint}")
    chosen = [
        check
        for check in checks
        if (not only or any(_matches(selector, check) for selector in only))
        and not any(_matches(selector, check) for selector in skip)
    ]
    if not chosen:
        raise InputError("--skip leaves no check to run")
    return chosen


def prefixes_of(selectors: Sequence[str]) -> list[str]:
    return [selector.rstrip("*") for selector in _split(selectors)]


def _split(selectors: Sequence[str]) -> list[str]:
    return [part for selector in selectors for part in selector.replace(",", " ").split()]


def _matches(selector: str, check: Check) -> bool:
    if check.id.startswith(selector.rstrip("*")):
        return True
    requirement = selector.upper()
    return any(requirement in expectation.cites for expectation in check.expectations)


def require_something_to_judge(checks: Sequence[Check], settings: Settings) -> None:
    """Otherwise the run would send nothing, and pass."""
    reasons: dict[str, None] = {}
    for check in checks:
        try:
            need_mode(settings, check.mode)
            return need_options(settings, *check.requires.options)
        except Skip as skip:
            reasons[str(skip)] = None
    which = checks[0].id if len(checks) == 1 else "each of the chosen checks"
    raise InputError(f"nothing can be judged: {which} {', or '.join(reasons)}")
