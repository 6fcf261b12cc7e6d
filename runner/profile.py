"""Profiles: what one server is known to do differently."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

from atcontract.results.report import ExpectationResult, Waiver


@dataclass(frozen=True)
class Profile:
    """A server's known findings, and what it is known to serve."""

    name: str
    description: str = ""
    # Losing one of these endpoints fails its contract rather than skipping it.
    serves: frozenset[str] = frozenset()
    waivers: list[Waiver] = field(default_factory=list)
    # One of these checks fails if the server makes it skip.
    judged: frozenset[str] = frozenset()

    def waivers_for(self, check_id: str) -> list[Waiver]:
        return [waiver for waiver in self.waivers if matches(waiver.check, check_id)]

    def waiver(
        self, check_id: str, expectation_id: str, causes: Sequence[str | None] = (None,)
    ) -> Waiver | None:
        """A waiver of the expectation, if each of these causes has one."""
        named = [w for w in self.waivers_for(check_id) if matches(w.expectation, expectation_id)]
        found = [next((w for w in named if w.cause in (None, cause)), None) for cause in causes]
        return found[0] if found and all(found) else None


def causes_of(result: ExpectationResult) -> list[str | None]:
    return list(dict.fromkeys(finding.cause for finding in result.findings))


def matches(pattern: str, id: str) -> bool:
    """`*` stands for any run of characters; nothing else is special."""
    return pattern == id if "*" not in pattern else bool(_compiled(pattern).fullmatch(id))


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(".*".join(map(re.escape, re.split(r"\*+", pattern))))
