"""JUnit XML: a suite for each tier, and a case for each check."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from atcontract.reports.findings import evidence_by_cause
from atcontract.reports.summary import tier_title
from atcontract.results.report import Report

_OUTCOMES = {"fail": "failure", "error": "error", "skip": "skipped"}


class JunitCase(NamedTuple):
    """One <testcase>. `outcome` names the element inside it, of which a pass has none."""

    suite: str
    name: str
    outcome: str | None
    message: str | None
    text: str = ""
    seconds: float = 0.0


def cases(report: Report) -> Iterator[JunitCase]:
    summaries, texts = defaultdict[str, list[str]](list), defaultdict[str, list[str]](list)
    for cause, found in evidence_by_cause(report):
        for each in found:
            summary = each.expectation.rule if cause.reference_too else cause.summary
            if not each.expectation.waiver:
                summaries[each.check.id].append(summary)
            heading = [summary, *([f"Fix: {cause.fix}"] if cause.fix else []), each.title]
            texts[each.check.id].append("\n".join([*heading, *each.lines()]))
    for result in report.results:
        unwaived = " ".join(dict.fromkeys(summaries[result.id]))
        outcome = "failure" if report.strict and unwaived else _OUTCOMES.get(result.verdict)
        message = unwaived if outcome == "failure" else result.reason
        text = "\n\n".join(texts[result.id])
        yield JunitCase(tier_title(result.tier), result.id, outcome, message, text, result.seconds)
    # Otherwise a run that fails for these alone would show as green.
    for number, problem in enumerate(report.problems, 1):
        yield JunitCase("The run", f"run.problem-{number}", "error", problem)
    if report.exit_status == 2:
        yield JunitCase("The run", "run.selection", "error", "Nothing could be judged.")
    for waiver in report.stale_waivers if report.strict else ():
        name = f"waiver.{waiver.check}.{waiver.expectation}"
        yield JunitCase("The run", name, "failure", "The waiver is no longer needed.")
