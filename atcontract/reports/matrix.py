"""Several runs side by side: servers, or versions of one, with regressions first."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from atcontract.reports import summary
from atcontract.results.report import CheckResult, Report

_CHANGES = ("regression", "lost", "improvement", "differs", "")
_JUDGED = ("pass", "warn", "fail")
_NOT_RUN = "absent"


@dataclass(frozen=True)
class MatrixRow:
    """One check across the runs."""

    id: str
    verdicts: list[str]
    # One of _CHANGES, judged from each run to the next.
    change: str
    # The expectations that newly broke.
    newly_broken: list[str]
    # Why a check that was judged no longer is.
    reason: str | None = None

    @property
    def remark(self) -> str:
        return ": ".join(filter(None, [self.change, ", ".join(self.newly_broken), self.reason]))


@dataclass(frozen=True)
class Matrix:
    """Saved runs by name, oldest first."""

    runs: Mapping[str, Report]

    @cached_property
    def rows(self) -> list[MatrixRow]:
        runs = [{result.id: result for result in run.results} for run in self.runs.values()]
        ids = dict.fromkeys(id for results in runs for id in results)
        rows = [_row(id, [results.get(id) for results in runs]) for id in ids]
        return sorted(rows, key=lambda row: _CHANGES.index(row.change))

    @property
    def regressed(self) -> bool:
        return any(row.change in ("regression", "lost") for row in self.rows)

    @property
    def outcome(self) -> str:
        counts = Counter(row.change for row in self.rows)
        regressions = summary.counted(counts["regression"], "regression")
        return f"{regressions}, {counts['lost']} lost, {counts['improvement']} improved"

    @property
    def answers(self) -> dict[str, list[str]]:
        runs = [{a.question: a.answer for a in run.answers} for run in self.runs.values()]
        return {asked: [run.get(asked, "not checked") for run in runs] for asked in runs[-1]}

    @property
    def legend(self) -> list[tuple[str, str]]:
        return [
            (name, f"{summary.server(run)}, mode {run.mode}. {summary.outcome(run)}")
            for name, run in self.runs.items()
        ]


def _row(id: str, results: list[CheckResult | None]) -> MatrixRow:
    verdicts = [result.verdict if result else _NOT_RUN for result in results]
    held = [{each.id: each.held for each in r.expectations} for r in results if r]
    by_chance = {e.id for r in results if r for e in r.broken if e.waiver and e.waiver.intermittent}
    # Verdicts alone would hide a second finding in a check that already had one.
    steps = [(name, old.get(name), new[name]) for old, new in pairwise(held) for name in new]
    broke = [name for name, was, now in steps if was and now is False and name not in by_chance]
    if broke or {("pass", "fail"), ("warn", "fail")} & set(pairwise(verdicts)):
        return MatrixRow(id, verdicts, "regression", list(dict.fromkeys(broke)))
    for old, new in pairwise(results):
        if old and old.verdict in _JUDGED and not (new and new.verdict in _JUDGED):
            return MatrixRow(id, verdicts, "lost", [], new.reason if new else "it was not run")
    if any(was is False and now for _, was, now in steps):
        return MatrixRow(id, verdicts, "improvement", [])
    return MatrixRow(id, verdicts, "differs" if len(set(verdicts)) > 1 else "", [])
