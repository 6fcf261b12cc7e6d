"""Where a run leaves each requirement of the catalogue."""

from collections import defaultdict
from collections.abc import Sequence

from atcontract.handwritten.catalogue import Requirement, requirements
from atcontract.results.report import (
    CheckResult,
    ExpectationResult,
    RequirementResult,
    RequirementStatus,
)


def requirement_results(results: Sequence[CheckResult]) -> list[RequirementResult]:
    citing, in_doubt = defaultdict(list), set()
    for result in results:
        for expectation in result.expectations:
            # Differing from the reference says nothing about meeting the specification.
            for id in expectation.cites if expectation.level != "divergence" else ():
                citing[id].append(expectation)
                if result.verdict == "error":
                    in_doubt.add(id)
    return [
        RequirementResult(
            row.id,
            row.level,
            _status(row, citing[row.id], row.id in in_doubt),
            row.statement,
            row.source,
        )
        for row in requirements().values()
    ]


def _status(
    row: Requirement, expectations: Sequence[ExpectationResult], in_doubt: bool
) -> RequirementStatus:
    if broken := [each for each in expectations if each.held is False]:
        return "waived" if all(each.waiver for each in broken) else "failed"
    if any(each.held for each in expectations) and not in_doubt:
        return "passed"
    return "manual" if row.unchecked else "skipped"
