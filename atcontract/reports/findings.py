"""Findings as every report presents them: grouped, ordered, cited and reproducible."""

import shlex
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, get_args

from atcontract.handwritten.catalogue import source_of
from atcontract.protocol.text import printable
from atcontract.runner.check import Level
from atcontract.runner.results import CheckResult, ExpectationResult, Report, Wire

# The rest are in the JSON report.
_HEADERS_SHOWN = ("content-type", "www-authenticate", "location", "date", "access-control-")


class Fact(NamedTuple):
    """One labelled line of a finding."""

    name: str
    text: str
    link: str | None = None


@dataclass
class FindingGroup:
    """One broken expectation, or several of one kind. The first is shown in full."""

    members: list[tuple[CheckResult, ExpectationResult]]

    def __post_init__(self) -> None:
        self.check, self.expectation = check, each = self.members[0]
        self.title = printable(f"{check.id}: {each.id}")
        self.label = "waived" if each.waiver else "fail" if each.level == "must" else "warn"
        wire = each.findings[0].wire if each.findings else None
        self.transcript = [*transcript(wire), f"$ {curl(wire)}"] if wire else []

    def facts(self) -> Iterator[Fact]:
        each = self.expectation
        yield Fact(each.level, each.rule)
        if each.waiver:
            yield Fact("waiver", each.waiver.note, each.waiver.link)
        yield from (Fact("source", cite, source_of(cite)) for cite in each.cites)
        for seen in each.findings:
            yield from (Fact("expected", seen.expected), Fact("actual", seen.actual))
            if seen.note:
                yield Fact("note", seen.note)
        if each.times_broken > len(each.findings):
            yield Fact("note", f"Broken {each.times_broken} times in all.")
        if each.reference_too:
            yield Fact("note", "The reference server breaks this too.")
        yield from (Fact("also", f"{check.id}: {other.id}") for check, other in self.members[1:])

    def text(self) -> str:
        lines = [f"{name:>12}  {text} {link or ''}".rstrip() for name, text, link in self.facts()]
        lines += [f"{'':14}{line}" for line in self.transcript]
        return "\n".join(map(printable, [self.title, *lines]))


def grouped(report: Report) -> list[FindingGroup]:
    """What needs attention first comes first: unwaived, this server's alone, and strongest."""
    groups = defaultdict(list)
    for check in report.results:
        for each in check.broken:
            urgency = bool(each.waiver), each.reference_too, get_args(Level).index(each.level)
            kind = each.kind or (check.id, each.id)
            groups[urgency, kind, each.waiver and each.waiver.note].append((check, each))
    return [FindingGroup(groups[key]) for key in sorted(groups, key=lambda key: key[0])]


def transcript(wire: Wire) -> list[str]:
    """The exchange as printable lines."""
    sent = [f"{wire.method} {wire.url}", *(f"{k}: {v}" for k, v in wire.request_headers.items())]
    received = [
        f"{name}: {value}"
        for name, value in wire.response_headers.items()
        if name.lower().startswith(_HEADERS_SHOWN)
    ]
    lines = [f"> {line}" for line in (*sent, wire.request_body) if line]
    lines += [f"< {line}" for line in (wire.status, *received, wire.response_body) if line]
    return [printable(line) for line in lines]


def curl(wire: Wire) -> str:
    """Redacted values, and bodies that were cut or binary, are for the reader to fill in."""
    words = ["curl", "-ig"]
    if wire.method != ("GET" if wire.request_body is None else "POST"):
        words += ["-X", wire.method]
    headers = dict(wire.request_headers)
    if wire.status == 101:
        words += ["--http1.1", "--max-time", "5", "--output", "-"]
        headers |= {"Connection": "Upgrade", "Upgrade": "websocket"}
        headers |= {"Sec-WebSocket-Version": "13", "Sec-WebSocket-Key": "A" * 22 + "=="}
    for name, value in headers.items():
        words += ["-H", f"{name}: {value}"]
    if wire.request_body is not None:
        # Unlike --data, this never reads a file when the body starts with @.
        words += ["--data-raw", wire.request_body]
    return shlex.join(map(printable, [*words, "--url", wire.url]))
