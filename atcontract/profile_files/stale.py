"""Finds the waivers that hide more than a run needed them to."""

from collections.abc import Sequence

from atcontract.results.finding_keys import PROVOKED_BY
from atcontract.results.report import CheckResult, Waiver
from atcontract.runner.check import Check, Expectation
from atcontract.runner.profile import Profile, causes_of, matches


def waived_by(waiver: Waiver, checks: Sequence[Check]) -> list[tuple[str, Expectation]]:
    return [
        (check.id, expectation)
        for check in checks
        if matches(waiver.check, check.id)
        for expectation in check.expectations
        if matches(waiver.expectation, expectation.id)
    ]


def stale_waivers(
    profile: Profile,
    results: Sequence[CheckResult],
    known: Sequence[Check],
    *,
    partial: bool = False,
) -> list[Waiver]:
    """Those that name nothing, or whose findings the run looked for and did not get.

    Where `known` is `partial`, a waiver that names nothing in it may name another check.
    """
    by_id = {result.id: result for result in results}
    complete = {id for id, result in by_id.items() if result.reason is None}

    def is_gone(waiver: Waiver, id: str, expectation: Expectation) -> bool:
        if id not in by_id or waiver.intermittent or expectation.intermittent:
            return False
        outcome = by_id[id][expectation.id]
        if waiver.cause is None or outcome.held is None:
            return bool(outcome.held)
        _, provoked, provoker = waiver.cause.rpartition(PROVOKED_BY)
        looked_for = (provoker if provoked else id) in complete
        return looked_for and waiver.cause not in causes_of(outcome)

    return [
        waiver
        for waiver in profile.waivers
        if ((named := waived_by(waiver, known)) or not partial)
        and all(is_gone(waiver, *each) for each in named)
    ]


def too_wide_waivers(profile: Profile, results: Sequence[CheckResult]) -> list[str]:
    """A line for each pattern that also covers expectations that hold."""
    lines = []
    for waiver in profile.waivers:
        if "*" in waiver.check + waiver.expectation and not waiver.intermittent:
            covered = [
                each.held
                for result in results
                if matches(waiver.check, result.id)
                for each in result.expectations
                if matches(waiver.expectation, each.id)
            ]
            if True in covered and False in covered:
                lines.append(
                    f"the waiver {waiver.check} {waiver.expectation} also covers "
                    f"{covered.count(True)} expectations that hold, and would hide their breaking; "
                    "delete it, and --write-profile will name exactly what is broken"
                )
    return lines
