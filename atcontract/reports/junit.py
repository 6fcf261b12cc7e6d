"""JUnit XML: a suite for each tier, and a case for each check."""

from collections.abc import Iterator
from typing import NamedTuple

from atcontract.reports.findings import FindingGroup
from atcontract.reports.summary import tier_title
from atcontract.runner.results import Report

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
    for result in report.results:
        unwaived = " ".join(each.rule for each in result.broken if not each.waiver)
        outcome = "failure" if report.strict and unwaived else _OUTCOMES.get(result.verdict)
        message = unwaived if outcome == "failure" else result.reason
        text = "\n".join(FindingGroup([(result, each)]).text() for each in result.broken)
        yield JunitCase(tier_title(result.tier), result.id, outcome, message, text, result.seconds)
    # Otherwise a run that fails for these alone would show as green.
    for number, problem in enumerate(report.problems, 1):
        yield JunitCase("The run", f"run.problem-{number}", "error", problem)
    for waiver in report.stale_waivers if report.strict else ():
        name = f"waiver.{waiver.check}.{waiver.expectation}"
        yield JunitCase("The run", name, "failure", "The waiver is no longer needed.")
