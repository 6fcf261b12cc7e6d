"""Answers what people ask about a server with yes, no or not checked."""

from collections.abc import Sequence

from atcontract.handwritten.causes import Question, default_for, questions
from atcontract.reports.summary import needed_mode
from atcontract.results.report import Answer, Cause, CheckResult, Report
from atcontract.target.modes import MODES

LEFT_OUT = "left out by --only or --skip"


def answers(report: Report, causes: Sequence[Cause]) -> list[Answer]:
    return [_answer(report, question, causes) for question in questions()]


def _answer(report: Report, question: Question, causes: Sequence[Cause]) -> Answer:
    asked = question.id, question.text
    # A waiver accepts a fault. It does not mend it, so waived causes count.
    if against := [cause.id for cause in causes if question.id in cause.breaks]:
        return Answer(*asked, "no", causes=against)
    if missing := _missing_evidence(report, question):
        return Answer(*asked, "not checked", missing)
    for result in report.results:
        if result.verdict == "error" and _bears_on(result, question):
            return Answer(*asked, "not checked", f"{result.id} gave no result")
    # Failures that hurt the same people, and yet leave the answer a yes.
    despite = [c.id for c in causes if c.impact == question.impact and c.verdict == "fail"]
    left_out = [result for result in report.results if result.skip == "mode"]
    for result in sorted(left_out, key=lambda each: MODES.index(needed_mode(report, each))):
        if _bears_on(result, question):
            more = f"--mode {needed_mode(report, result)} checks more"
            return Answer(*asked, "yes", more, despite)
    return Answer(*asked, "yes", causes=despite)


def _missing_evidence(report: Report, question: Question) -> str | None:
    """What would let the question be checked, or else why it could not be."""
    needed = [result for result in report.results if result.id in question.evidence]
    if modes := [needed_mode(report, result) for result in needed if result.skip == "mode"]:
        return f"needs --mode {max(modes, key=MODES.index)}"
    if len(needed) < len(question.evidence):
        return LEFT_OUT
    for result in needed:
        for each in result.expectations:
            if each.id in question.evidence[result.id] and not each.held:
                return each.reason or f"{result.id} is broken"
    return None


def _bears_on(result: CheckResult, question: Question) -> bool:
    unjudged = (each for each in result.expectations if each.level == "must" and each.held is None)
    return any(
        default.question == question.id if default.question else default.impact == question.impact
        for default in (default_for(result.id, each) for each in unjudged)
    )
