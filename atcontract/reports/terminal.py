"""Reports for a terminal. rich drops the colours when the output is piped or NO_COLOR is set."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from rich.console import Console
from rich.text import Text

from atcontract.protocol.text import printable, shorten
from atcontract.reports import summary
from atcontract.reports.answers import LEFT_OUT
from atcontract.reports.findings import BrokenExpectation, evidence_by_cause
from atcontract.reports.matrix import Matrix
from atcontract.reports.summary import counted
from atcontract.results.report import Cause, Report

_STYLES = {
    **dict.fromkeys(["fail", "no"], "bold red"),
    **dict.fromkeys(["pass", "yes"], "green"),
    "error": "magenta",
    "warn": "yellow",
    "waived": "cyan",
}
_OUTCOME_STYLES = {0: "bold green", 1: "bold red", 2: "bold magenta", 3: "bold magenta"}
# Up to this many causes are all shown in full. Of more, the worst are, and the rest get a line.
_FEW, _WORST = 5, 3
_REASONS_SHOWN = 3


def show(report: Report | Matrix, *, verbose: bool = False) -> None:
    # Wrapping is left to the terminal, so that a command can be copied whole.
    console = Console(soft_wrap=True)
    lines = list(_matrix(report) if isinstance(report, Matrix) else _report(report, verbose))
    for line in lines:
        line.rstrip()
    console.print(Text("\n").join(lines))


def _report(report: Report, verbose: bool) -> Iterator[Text]:
    yield Text.assemble(_plain(summary.server(report), "bold"), _plain(f", {summary.run(report)}"))
    if verbose:
        yield from _everything(report)
    # A long list of leftovers must not push the causes off the screen.
    remarks = [_plain(remark, "yellow") for remark in summary.remarks(report)]
    yield from remarks[: len(report.leftovers)]
    yield from _causes(report, verbose)
    yield from _errors(report)
    # Someone who reruns one check has not asked the questions that it leaves out.
    if answers := [answer for answer in report.answers if answer.detail != LEFT_OUT]:
        yield Text()
    for answer in answers:
        word = Text(f"{answer.answer:13}", _STYLES.get(answer.answer, "dim"))
        why = _plain(summary.explanation(report, answer), "dim")
        yield Text.assemble(_plain(f"{answer.question:31}"), word, why)
    yield Text()
    yield from remarks[len(report.leftovers) :]
    if report.leftovers:
        yield Text(f"{counted(len(report.leftovers), 'thing')} left behind: see above.", "yellow")
    if skips := summary.skips(report):
        yield Text(f"Skipped: {skips}.", "dim")
    hint = Text("" if verbose else "  (--verbose shows each one)", "dim")
    yield Text.assemble((summary.outcome(report), _OUTCOME_STYLES[report.exit_status]), hint)


def _causes(report: Report, verbose: bool) -> Iterator[Text]:
    own = [
        (cause, found)
        for cause, found in evidence_by_cause(report)
        if cause.verdict != "waived" and not cause.reference_too
    ]
    in_full = len(own) if verbose or len(own) <= _FEW else _WORST
    impact = None
    for number, (cause, found) in enumerate(own, 1):
        if cause.impact != impact:
            yield Text(f"\n{summary.IMPACT_TITLES[impact := cause.impact]}", "bold")
        line = Text.assemble(f"{number:>3} ", _label(cause.verdict), _plain(cause.summary))
        if number <= in_full:
            yield line
            yield from _details(cause, found, with_curl=len(own) <= _FEW)
        else:
            yield line + _plain(f"  {found[0].check.id}", "dim")
    if len(own) > in_full:
        yield Text("    For every fix and command, add --verbose or --report FILE.html.", "dim")
    waived = [c for c in report.causes if c.verdict == "waived" and not c.reference_too]
    shared = [cause for cause in report.causes if cause.reference_too]
    if waived or shared:
        yield Text()
    if waived:
        text = f"{counted(len(waived), 'cause')} that the profile {report.profile} accepts."
        yield Text.assemble(_label("waived"), _plain(text))
    for cause in shared:
        yield Text.assemble(_label(cause.verdict), _plain(f"{cause.summary} {cause.fix or ''}"))


def _details(cause: Cause, found: Sequence[BrokenExpectation], with_curl: bool) -> Iterator[Text]:
    first = found[0]
    seen = {name: shorten(text, 300) for name, text, _ in first.observed(1)}
    note = (
        f" ({seen['note']})"
        if seen.get("note") not in (None, *(cause.fix or "").splitlines())
        else ""
    )
    more = f", and {len(found) - 1} more" if found[1:] else ""
    rows = [
        ("found", first.title + more),
        ("expected", seen.get("expected")),
        ("actual", seen.get("actual", "") + note),
        *(("" if n else "fix", line) for n, line in enumerate((cause.fix or "").splitlines())),
        ("repeat", with_curl and first.curl),
        ("rerun", cause.rerun),
    ]
    for name, text in rows:
        if text:
            yield Text.assemble((f"{name:>13}  ", "dim"), _plain(text))


def _errors(report: Report) -> Iterator[Text]:
    errors = list(summary.errors(report).items())
    if errors:
        yield Text("\nNo result", "bold")
    for reason, ids in errors[:_REASONS_SHOWN]:
        more = f" and {len(ids) - 1} more" if ids[1:] else ""
        yield Text.assemble("    ", _label("error"), _plain(f"{ids[0]}{more}: {reason}"))
    if rest := sum(len(ids) for _, ids in errors[_REASONS_SHOWN:]):
        yield Text.assemble("    ", _label("error"), f"{rest} more, for other reasons")


def _everything(report: Report) -> Iterator[Text]:
    for tier, results in groupby(report.results, key=lambda result: result.tier):
        yield Text(f"\n{summary.tier_title(tier)}", "bold")
        for result in results:
            detail = _plain(summary.detail(result), "dim")
            yield Text.assemble("  ", _label(result.verdict), _plain(f"{result.id:56}  "), detail)
    for cause, found in evidence_by_cause(report):
        yield Text.assemble("\n", _label(cause.verdict), _plain(cause.summary, "bold"))
        for each in found:
            yield Text.assemble("\n  ", (each.title, "underline"), "\n", "\n".join(each.lines()))
    yield Text()
    yield from (_plain(f"{name:13}{text}") for name, text in summary.claim(report).items())


def _matrix(matrix: Matrix) -> Iterator[Text]:
    yield from (_plain(f"{n}  {name}: {text}") for n, (name, text) in enumerate(matrix.legend, 1))
    yield Text("\n" + "".join(f"{n:<7}" for n in range(1, len(matrix.runs) + 1)).rstrip())
    for row in (row for row in matrix.rows if row.change):
        yield Text.assemble(*map(_label, row.verdicts), _plain(f"{row.id}  {row.remark}"))
    yield Text(f"{sum(not row.change for row in matrix.rows)} other checks are alike in every run.")
    yield Text()
    for question, answers in matrix.answers.items():
        words = (Text(f"{word:13}", _STYLES.get(word, "dim")) for word in answers)
        yield Text.assemble(_plain(f"{question:31}"), *words)
    yield Text(f"\n{matrix.outcome}", "bold red" if matrix.regressed else "bold green")


def _plain(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def _label(word: str) -> Text:
    return Text(f"{word.upper():7}", _STYLES.get(word, "dim"))
