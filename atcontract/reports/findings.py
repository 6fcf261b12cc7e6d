"""Findings as every report presents them: folded, ordered, cited and reproducible."""

import shlex
from collections import defaultdict
from dataclasses import dataclass

from atcontract.handwritten.catalogue import source_of
from atcontract.protocol.text import printable
from atcontract.runner.results import CheckResult, ExpectationResult, Report, Wire

_LEVELS = ("must", "should", "divergence")
# The rest are in the JSON report.
_HEADERS_SHOWN = ("content-type", "www-authenticate", "location", "date", "access-control-")


@dataclass(frozen=True)
class Entry:
    """One broken expectation, or several of one kind. The first is shown in full."""

    members: list[tuple[CheckResult, ExpectationResult]]

    @property
    def check(self) -> CheckResult:
        return self.members[0][0]

    @property
    def expectation(self) -> ExpectationResult:
        return self.members[0][1]

    @property
    def label(self) -> str:
        if self.expectation.waiver:
            return "waived"
        return "fail" if self.expectation.level == "must" else "warn"

    @property
    def others(self) -> list[str]:
        ids = defaultdict(list)
        for check, expectation in self.members[1:]:
            ids[check.id].append(expectation.id)
        return [f"{check}: {', '.join(expectations)}" for check, expectations in ids.items()]

    @property
    def sources(self) -> list[tuple[str, str | None]]:
        return [(cite, source_of(cite)) for cite in self.expectation.cites]

    @property
    def remarks(self) -> list[str]:
        expectation, remarks = self.expectation, []
        if expectation.times_broken > len(expectation.findings):
            remarks.append(f"Broken {expectation.times_broken} times in all.")
        if expectation.reference_too:
            remarks.append("The reference server breaks this too.")
        return remarks


def entries(report: Report) -> list[Entry]:
    """What needs attention first comes first: unwaived, this server's alone, and strongest."""
    groups = defaultdict(list)
    for check in report.results:
        for each in check.broken:
            kind = each.kind or (check.id, each.id)
            waiver = each.waiver and each.waiver.note
            groups[kind, each.level, waiver, each.reference_too].append((check, each))

    def urgency(entry: Entry) -> tuple[bool, bool, int]:
        each = entry.expectation
        return bool(each.waiver), each.reference_too, _LEVELS.index(each.level)

    return sorted(map(Entry, groups.values()), key=urgency)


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


def web_link(url: str | None) -> str | None:
    """Profiles and saved reports come from others, so only a plain web address becomes a link."""
    plain = url and url.isprintable() and not any(mark in url for mark in ' <>"()`\\')
    return url if url and plain and url.startswith(("https://", "http://")) else None
