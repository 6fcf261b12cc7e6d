"""The counts and the closing claim that every report shares."""

from collections import Counter, defaultdict
from typing import get_args

from atcontract.runner.check import Authority
from atcontract.runner.results import (
    VERDICTS,
    CheckResult,
    Report,
    RequirementResult,
    RequirementStatus,
    Verdict,
)

STANDINGS: tuple[RequirementStatus, ...] = get_args(RequirementStatus)
TIERS = {
    0: "Discovery",
    1: "Endpoints and repositories",
    2: "Firehose",
    3: "Authentication and identity",
    4: "Comparison with the reference",
}
HELD = {True: "held", False: "broken", None: "unevaluated"}
_OUTCOMES = {0: "Nothing failed", 1: "Failed", 3: "Incomplete"}


def tier_title(tier: int) -> str:
    return f"Tier {tier}: {TIERS.get(tier, 'Other checks')}"


def tally(result: CheckResult) -> str:
    counts = Counter(each.held for each in result.expectations)
    return ", ".join(f"{counts[held]} {word}" for held, word in HELD.items() if counts[held])


def detail(result: CheckResult) -> str:
    """What to say of a check after its id."""
    return (result.reason or "") if result.verdict in ("skip", "error") else tally(result)


def by_authority(report: Report) -> dict[Authority, Counter[Verdict]]:
    counts: dict[Authority, Counter[Verdict]] = {name: Counter() for name in get_args(Authority)}
    for result in report.results:
        counts[result.authority][result.verdict] += 1
    return {name: verdicts for name, verdicts in counts.items() if verdicts}


def by_area(report: Report) -> dict[str, list[RequirementResult]]:
    areas = defaultdict(list)
    for requirement in report.requirements:
        areas[requirement.id.partition("-")[0]].append(requirement)
    return areas


def notices(report: Report) -> list[str]:
    return [
        *(f"Incomplete: {problem}" for problem in report.problems),
        *(f"Left behind: {leftover}" for leftover in report.leftovers),
        *(
            f"Stale waiver, no longer needed: {waiver.check} {waiver.expectation}"
            for waiver in report.stale_waivers
        ),
    ]


def outcome(report: Report) -> str:
    counts = report.counts
    verdicts = ", ".join(f"{counts[verdict]} {verdict}" for verdict in VERDICTS if counts[verdict])
    return f"{_OUTCOMES[report.exit_status]}: {verdicts}"


def claim(report: Report) -> dict[str, str]:
    standings = Counter(requirement.standing for requirement in report.requirements)
    version = f" (version {report.server_version})" if report.server_version else ""
    return {
        "Server": report.target + version,
        "Suite": f"atcontract {report.suite_version}, lexicons of {report.lexicon_pin}",
        "Run": f"{report.started}, mode {report.mode}, profile {report.profile or 'none'}, "
        f"{report.requests} requests in {report.seconds:.1f} s",
        "Requirements": ", ".join(f"{standings[each]} {each}" for each in STANDINGS),
    }
