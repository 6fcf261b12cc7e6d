"""What findings mean: their causes, whom they hurt, and the questions that they answer.

The TOML files here name findings by patterns of the form

    CHECK [EXPECTATION,EXPECTATION...] [~ REGEX]...

In the ids, `*` stands for any run of characters. Each REGEX has to occur in the text of the
expectation's first finding, which `searchable` lays out.
"""

import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from atcontract.results.report import ExpectationResult, Impact
from atcontract.runner.profile import matches

# The first cause to match a finding takes it, so what explains most comes first. Among causes
# of one impact, this is also the order in which reports list them.
_FILES = (
    "losses",
    "deployment",
    "crashes",
    "accounts",
    "oauth",
    "repository",
    "blobs",
    "firehose",
    "requests",
)


class FindingPattern:
    """Selects broken expectations by their ids, and by what was seen."""

    def __init__(self, text: str) -> None:
        ids, *self.regexes = text.split(" ~ ")
        self.check, _, expectations = ids.partition(" ")
        self.expectations = (expectations or "*").split(",")

    def covers(self, check_id: str) -> bool:
        return matches(self.check, check_id)

    def selects(self, check_id: str, expectation: ExpectationResult) -> bool:
        return (
            self.covers(check_id)
            and any(matches(pattern, expectation.id) for pattern in self.expectations)
            and all(re.search(regex, searchable(expectation), re.M) for regex in self.regexes)
        )


def searchable(expectation: ExpectationResult) -> str:
    """Lines that start with level, cites, expected, actual, note, request, status or header."""
    lines = [f"level: {expectation.level}", *(f"cites: {cite}" for cite in expectation.cites)]
    for seen in expectation.findings[:1]:
        lines += [f"expected: {seen.expected}", f"actual: {seen.actual}", f"note: {seen.note}"]
        if wire := seen.wire:
            lines += [f"request: {wire.method} {wire.url}", f"status: {wire.status}"]
            lines += [f"header: {k.lower()}: {v}" for k, v in wire.response_headers.items()]
    return "\n".join(line[:2000] for line in lines)


@dataclass(frozen=True)
class KnownCause:
    """One mistake in a server or its deployment, and the findings by which it shows."""

    id: str
    impact: Impact
    # In these two, {note} and {actual} come from the first finding. {endpoints} names the
    # contracts that match. With {endpoint} in the summary, each is a cause of its own.
    summary: str
    fix: str | None = None
    # Any one of these shows that the mistake is there.
    findings: Sequence[FindingPattern] = ()
    # Once it is, these are its consequences.
    explains: Sequence[FindingPattern] = ()
    # The questions that it answers with no, even as a warning. If it is left out, a failure
    # answers the question of its impact.
    breaks: Sequence[str] | None = None
    # If any are given, a failure answers that question only when it is one of these.
    decisive: Sequence[FindingPattern] = ()


@dataclass(frozen=True, eq=False)
class DefaultImpact:
    """Whom findings hurt when no known cause takes them."""

    impact: Impact
    findings: Sequence[FindingPattern]
    # The question that they bear on, if it is not that of the impact. Empty for none.
    question: str | None = None


@dataclass(frozen=True)
class Question:
    """Something that people ask about a server."""

    id: str
    text: str
    # Expectations that all have to hold for a yes, by check.
    evidence: dict[str, list[str]]
    impact: Impact | None = None


NO_AREA = DefaultImpact("conformity", ())


@cache
def known_causes() -> list[KnownCause]:
    tables = (item for name in _FILES for item in _read(name).items())
    return [KnownCause(id, **_with_patterns(table)) for id, table in tables]


@cache
def default_impacts() -> list[DefaultImpact]:
    return [DefaultImpact(**_with_patterns(table)) for table in _read("impacts")["default"]]


def default_for(check_id: str, expectation: ExpectationResult) -> DefaultImpact:
    covering = _defaults_covering(check_id)
    return next((d for pattern, d in covering if pattern.selects(check_id, expectation)), NO_AREA)


@cache
def _defaults_covering(check_id: str) -> list[tuple[FindingPattern, DefaultImpact]]:
    return [(p, d) for d in default_impacts() for p in d.findings if p.covers(check_id)]


@cache
def questions() -> list[Question]:
    return [Question(id, **table) for id, table in _read("questions").items()]


def _read(name: str) -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text(encoding="utf-8"))


def _with_patterns(table: dict[str, Any]) -> dict[str, Any]:
    keys = table.keys() & {"findings", "explains", "decisive"}
    return table | {key: [FindingPattern(text) for text in table[key]] for key in keys}
