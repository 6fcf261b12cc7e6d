"""Markdown, to paste into a bug report or append to a GitHub job summary."""

import re
from collections.abc import Iterable, Iterator, Sequence

from atcontract.protocol.text import code_span, fence
from atcontract.reports import summary
from atcontract.reports.findings import Entry, curl, entries, transcript, web_link
from atcontract.runner.results import VERDICTS, Report


def render(report: Report) -> str:
    found = entries(report)
    authorities = summary.by_authority(report).items()
    checks = [(r.verdict, code_span(r.id), code_span(summary.detail(r))) for r in report.results]
    blocks = [
        f"# atcontract: {summary.outcome(report)}",
        *map(code_span, summary.notices(report)),
        table(
            ["Authority", *VERDICTS], ([a, *(str(n[v]) for v in VERDICTS)] for a, n in authorities)
        ),
        *(block for entry in found for block in _finding(entry)),
        "## Checks",
        _folded(f"All {len(checks)} checks", table(["Verdict", "Check", "Expectations"], checks)),
        "## Claim",
        "\n".join(f"- {name}: {code_span(text)}" for name, text in summary.claim(report).items()),
    ]
    return "\n\n".join(blocks) + "\n"


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(cells: Sequence[str]) -> str:
        # A backslash before the bar would otherwise cancel the bar's own escape.
        return "| " + " | ".join(re.sub(r"(\\*)\|", r"\1\1\\|", cell) for cell in cells) + " |"

    return "\n".join(map(line, [head, ["---"] * len(head), *rows]))


def _finding(entry: Entry) -> Iterator[str]:
    each = entry.expectation
    yield f"## {entry.label.capitalize()}: {code_span(entry.check.id)}, {code_span(each.id)}"
    sources = ", ".join(_link(cite, url) for cite, url in entry.sources)
    items = [f"**{each.level}**: {code_span(each.rule)} ({sources})", *entry.remarks]
    if each.waiver:
        items.append(f"Waived: {code_span(each.waiver.note)} ({_link('link', each.waiver.link)})")
    for seen in each.findings:
        note = f" ({code_span(seen.note)})" if seen.note else ""
        items.append(f"Expected {code_span(seen.expected)}, got {code_span(seen.actual)}{note}")
    items += [f"Also {code_span(line)}" for line in entry.others]
    yield "\n".join(f"- {item}" for item in items)
    if wire := next((seen.wire for seen in each.findings), None):
        text = "\n".join([*transcript(wire), "", curl(wire)])
        yield _folded("On the wire", f"{fence(text, 3)}text\n{text}\n{fence(text, 3)}")


def _link(text: str, url: str | None) -> str:
    return f"[{code_span(text)}]({url})" if web_link(url) else code_span(text)


def _folded(title: str, body: str) -> str:
    return f"<details><summary>{title}</summary>\n\n{body}\n\n</details>"
