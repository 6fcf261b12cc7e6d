"""The evidence for a finding, as every format presents it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import NamedTuple

from atcontract.handwritten.catalogue import source_of
from atcontract.protocol.text import printable, shared_length
from atcontract.reports.repeat import curl, rerun, stands_alone
from atcontract.results.report import Cause, CheckResult, ExpectationResult, Report, Wire

# The rest are in the JSON report.
_HEADERS_SHOWN = ("content-type", "www-authenticate", "location", "date", "access-control-")
# Values up to this length are read whole.
_SHORT = 80
_COMPARED = 2000


class Fact(NamedTuple):
    """One labelled line of evidence."""

    name: str
    text: str
    link: str | None = None


@dataclass(frozen=True)
class BrokenExpectation:
    """An expectation that broke, with the check and the run that it broke in."""

    report: Report
    check: CheckResult
    expectation: ExpectationResult

    @property
    def title(self) -> str:
        return printable(f"{self.check.id}: {self.expectation.id}")

    @property
    def wire(self) -> Wire | None:
        return next((seen.wire for seen in self.expectation.findings), None)

    @property
    def curl(self) -> str | None:
        """The request alone, where that is enough to see the finding again."""
        wire = self.wire
        return curl(self.report, wire) if wire and stands_alone(self.report, wire) else None

    def observed(self, most: int | None = None) -> Iterator[Fact]:
        for seen in self.expectation.findings[:most]:
            expected, actual = difference(seen.expected, seen.actual)
            yield from (Fact("expected", expected), Fact("actual", actual))
            if seen.note:
                yield Fact("note", seen.note)

    def facts(self) -> Iterator[Fact]:
        each = self.expectation
        yield Fact(each.level, each.rule)
        if each.waiver:
            yield Fact("waiver", each.waiver.note, each.waiver.link)
        yield from (Fact("source", cite, source_of(cite)) for cite in each.cites)
        yield from self.observed()
        if each.times_broken > len(each.findings):
            yield Fact("note", f"Broken {each.times_broken} times in all.")
        yield Fact("repeat", self.curl or rerun(self.report, [self.check.id], each.id))
        if self.wire and not self.curl:
            yield Fact("request", curl(self.report, self.wire))

    def transcript(self) -> list[str]:
        if not (wire := self.wire):
            return []
        sent = [f"{wire.method} {wire.url}", *map(": ".join, wire.request_headers.items())]
        received = [
            f"{name}: {value}"
            for name, value in wire.response_headers.items()
            if name.lower().startswith(_HEADERS_SHOWN)
        ]
        answer = wire.status or "no answer", *received, wire.response_body
        lines = [f"> {line}" for line in (*sent, wire.request_body) if line]
        return [printable(line) for line in (*lines, *(f"< {line}" for line in answer if line))]

    def lines(self) -> list[str]:
        facts = [f"{name:>10}  {text} {link or ''}".rstrip() for name, text, link in self.facts()]
        return [*map(printable, facts), *(f"{'':12}{line}" for line in self.transcript())]


def evidence_by_cause(report: Report) -> list[tuple[Cause, list[BrokenExpectation]]]:
    broken = {
        (check.id, each.id): BrokenExpectation(report, check, each)
        for check in report.results
        for each in check.broken
    }
    return [
        (cause, [broken[id.check, id.expectation] for id in cause.findings])
        for cause in report.causes
    ]


def difference(expected: str, actual: str) -> tuple[str, str]:
    """Two long values with the stretches that they share left out."""
    if min(len(expected), len(actual)) <= _SHORT:
        return expected, actual
    old, new = (re.split(r"(?<=, )|(?<=\n)", text[:_COMPARED]) for text in (expected, actual))
    if old == new:
        return expected, actual
    left = right = ""
    for change, i, j, m, n in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        before, after = "".join(old[i:j]), "".join(new[m:n])
        if change == "equal":
            before = after = before if len(before) <= 20 else "… "
        elif change == "replace":
            before, after = _without_common_start(before, after)
        left, right = left + before, right + after
    return left, right


def _without_common_start(before: str, after: str) -> tuple[str, str]:
    shared = shared_length(before, after)
    if shared <= _SHORT:
        return before, after
    return f"…{before[shared - 20 :]}", f"…{after[shared - 20 :]}"
