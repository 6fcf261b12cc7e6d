"""The report for a terminal. click drops the colours when the output is piped."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from click import style

from atcontract.protocol.text import printable
from atcontract.reports import summary
from atcontract.reports.findings import Entry, curl, entries, transcript
from atcontract.runner.results import VERDICTS, CheckResult, Report

COLOURS = {"fail": "red", "error": "magenta", "warn": "yellow", "pass": "green", "waived": "cyan"}
_OTHERS_SHOWN = 8


def render(report: Report, *, verbose: bool = False) -> str:
    """`verbose` adds the checks that the mode left out, and the evidence for waived findings."""
    found = entries(report)
    sections = [
        _checks(report, verbose),
        *(finding(entry, verbose) for entry in found),
        _authorities(report),
        (style(printable(notice), fg="yellow") for notice in summary.notices(report)),
        _claim(report),
    ]
    return "\n\n".join(filter(None, map("\n".join, sections))) + "\n"


def label(word: str) -> str:
    return style(f"{word.upper():6}", fg=COLOURS.get(word), dim=word == "skip", bold=word == "fail")


def _checks(report: Report, verbose: bool) -> Iterator[str]:
    def left_out(result: CheckResult) -> bool:
        return result.verdict == "skip" and (result.reason or "").startswith("needs --mode")

    shown = [result for result in report.results if verbose or not left_out(result)]
    width = min(max((len(result.id) for result in shown), default=0), 56)
    for tier, results in groupby(shown, key=lambda result: result.tier):
        yield style(summary.tier_title(tier), bold=True)
        for result in results:
            detail = style(printable(summary.detail(result)), dim=True)
            yield f"  {label(result.verdict)}{printable(result.id):{width}}  {detail}"
    if not verbose:
        reasons = Counter(result.reason or "" for result in report.results if left_out(result))
        for reason, count in reasons.items():
            yield f"  {label('skip')}{count} more, each of which {printable(reason)}"


def finding(entry: Entry, verbose: bool) -> Iterator[str]:
    each, waiver = entry.expectation, entry.expectation.waiver
    yield f"{label(entry.label)} {style(printable(f'{entry.check.id}: {each.id}'), bold=True)}"
    rows: list[tuple[str, str]] = [(each.level, each.rule)]
    rows += [("waiver", f"{waiver.note} {waiver.link}")] if waiver else []
    if verbose or not waiver:
        rows += [("source", f"{cite} {url or ''}".strip()) for cite, url in entry.sources]
        for seen in each.findings:
            rows += [("expected", seen.expected), ("actual", seen.actual)]
            rows += [("note", seen.note)] if seen.note else []
        if wire := next((seen.wire for seen in each.findings), None):
            rows += [*(("", line) for line in transcript(wire)), ("repeat", curl(wire))]
        rows += [("", remark) for remark in entry.remarks]
        others = entry.others if verbose else entry.others[:_OTHERS_SHOWN]
        rows += [("also", line) for line in others]
        if hidden := len(entry.others) - len(others):
            rows.append(("also", f"{hidden} more checks (see --verbose)"))
    elif entry.others:
        rows.append(("also", f"{len(entry.members) - 1} more of this kind (see --verbose)"))
    for name, text in rows:
        yield f"  {style(f'{name:>10}', dim=True)}  {printable(text)}"


def _authorities(report: Report) -> Iterator[str]:
    yield style(f"{'Authority':10}" + "".join(f"{verdict:>7}" for verdict in VERDICTS), bold=True)
    for authority, counts in summary.by_authority(report).items():
        yield f"{authority:10}" + "".join(f"{counts[verdict]:7}" for verdict in VERDICTS)


def _claim(report: Report) -> Iterator[str]:
    for name, text in summary.claim(report).items():
        yield f"{name:13}{printable(text)}"
    colour = {0: "green", 1: "red", 3: "magenta"}[report.exit_status]
    yield style(summary.outcome(report), fg=colour, bold=True)
