"""Reports for a terminal. rich drops the colours when the output is piped or NO_COLOR is set."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from rich.console import Console
from rich.text import Text

from atcontract.protocol.text import printable
from atcontract.reports import summary
from atcontract.reports.findings import grouped
from atcontract.reports.matrix import Matrix
from atcontract.runner.results import Report

_STYLES = {"fail": "bold red", "error": "magenta", "warn": "yellow", "pass": "green"}
_OUTCOME_STYLES = {0: "bold green", 1: "bold red", 3: "bold magenta"}


def show(report: Report | Matrix, *, verbose: bool = False) -> None:
    lines = _matrix(report) if isinstance(report, Matrix) else _report(report, verbose)
    # Wrapping is left to the terminal, so that a command can be copied whole.
    Console(soft_wrap=True).print(Text("\n").join(lines))


def _report(report: Report, verbose: bool) -> Iterator[Text]:
    """`verbose` adds the checks that the mode left out, and the evidence for waived findings."""
    shown = [result for result in report.results if verbose or result.skip != "mode"]
    for tier, results in groupby(shown, key=lambda result: result.tier):
        yield Text(summary.tier_title(tier), "bold")
        for result in results:
            detail = _line(summary.detail(result), "dim")
            yield Text.assemble("  ", _label(result.verdict), _line(f"{result.id:56}  "), detail)
    left_out = Counter(r.reason for r in report.results if r.skip == "mode" and not verbose)
    for reason, count in left_out.items():
        yield Text.assemble("  ", _label("skip"), _line(f"{count} more, each of which {reason}"))
    for group in grouped(report):
        in_full = verbose or group.label != "waived"
        text = group.text() if in_full else group.title
        yield Text.assemble("\n", _label(group.label), " ", text)
    yield Text()
    yield from (_line(notice, "yellow") for notice in summary.notices(report))
    yield from (_line(f"{name:13}{text}") for name, text in summary.claim(report).items())
    yield Text(summary.outcome(report), _OUTCOME_STYLES[report.exit_status])


def _matrix(matrix: Matrix) -> Iterator[Text]:
    yield from (_line(f"{n}  {name}: {text}") for n, (name, text) in enumerate(matrix.legend, 1))
    yield Text("\n" + "     ".join(f"{n:<2}" for n in range(1, len(matrix.runs) + 1)))
    for row in (row for row in matrix.rows if row.change):
        yield Text(" ").join([*map(_label, row.verdicts), _line(f"{row.id}  {row.remark}")])
    yield Text(f"{sum(not row.change for row in matrix.rows)} other checks are alike in every run.")


def _line(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def _label(word: str) -> Text:
    return Text(f"{word.upper():6}", _STYLES.get(word, "dim"))
