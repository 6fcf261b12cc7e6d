"""Several runs side by side: servers, or versions of one, with regressions first."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

from atcontract.protocol.text import code_span, printable
from atcontract.reports import markdown as md
from atcontract.reports import page, summary, terminal
from atcontract.runner.results import CheckResult, Report

_CHANGES = ("regression", "improvement", "differs", "")
_NOT_RUN = "absent"


@dataclass(frozen=True)
class Row:
    id: str
    verdicts: list[str]
    # One of _CHANGES, judged from each run to the next.
    change: str
    # The expectations that newly broke.
    newly_broken: list[str]

    @property
    def remark(self) -> str:
        return (
            f"{self.change}: {', '.join(self.newly_broken)}" if self.newly_broken else self.change
        )


@dataclass(frozen=True)
class Matrix:
    runs: Mapping[str, Report]

    @property
    def rows(self) -> list[Row]:
        runs = [{result.id: result for result in run.results} for run in self.runs.values()]
        ids = dict.fromkeys(id for results in runs for id in results)
        rows = [_row(id, [results.get(id) for results in runs]) for id in ids]
        return sorted(rows, key=lambda row: _CHANGES.index(row.change))

    @property
    def legend(self) -> list[tuple[str, str]]:
        return [
            (name, f"{summary.claim(run)['Server']}, mode {run.mode}. {summary.outcome(run)}")
            for name, run in self.runs.items()
        ]


def _row(id: str, results: list[CheckResult | None]) -> Row:
    verdicts = [result.verdict if result else _NOT_RUN for result in results]
    held = [{each.id: each.held for each in r.expectations} for r in results if r]
    # Verdicts alone would hide a second finding in a check that already had one.
    steps = [
        (name, before.get(name), now)
        for before, after in pairwise(held)
        for name, now in after.items()
    ]
    broke = list(dict.fromkeys(name for name, was, now in steps if was and now is False))
    began_failing = any(
        was in ("pass", "warn") and now == "fail" for was, now in pairwise(verdicts)
    )
    if broke or began_failing:
        return Row(id, verdicts, "regression", broke)
    if any(was is False and now for _, was, now in steps):
        return Row(id, verdicts, "improvement", [])
    return Row(id, verdicts, "differs" if len(set(verdicts)) > 1 else "", [])


def as_text(matrix: Matrix) -> str:
    rows = matrix.rows
    lines = [printable(f"{n}  {name}: {text}") for n, (name, text) in enumerate(matrix.legend, 1)]
    lines += ["", "".join(f"{number:<7}" for number in range(1, len(matrix.runs) + 1)).rstrip()]
    for row in (row for row in rows if row.change):
        cells = " ".join(map(terminal.label, row.verdicts))
        lines.append(f"{cells} {printable(row.id)}  {printable(row.remark)}")
    lines.append(f"{sum(not row.change for row in rows)} other checks are alike in every run.")
    return "\n".join(lines) + "\n"


def as_markdown(matrix: Matrix) -> str:
    legend = "\n".join(f"- {code_span(name)}: {code_span(text)}" for name, text in matrix.legend)
    rows = ([code_span(row.id), *row.verdicts, code_span(row.remark)] for row in matrix.rows)
    table = md.table(["Check", *map(code_span, matrix.runs), "Change"], rows)
    return f"# atcontract: {len(matrix.runs)} runs\n\n{legend}\n\n{table}\n"


def as_html(matrix: Matrix) -> str:
    title = f"atcontract: {len(matrix.runs)} runs"
    rows: list[list[page.Content]] = [
        [page.tag("code", row.id), *map(page.badge, row.verdicts), row.remark]
        for row in matrix.rows
    ]
    legend = (page.tag("p", page.tag("b", name), f": {text}") for name, text in matrix.legend)
    table = page.table(["Check", *matrix.runs, "Change"], rows)
    return page.page(title, page.tag("h1", title), legend, table)


def as_json(matrix: Matrix) -> str:
    document = {"format": 1, "runs": list(matrix.runs), "rows": matrix.rows}
    return json.dumps(document, default=vars) + "\n"
