"""The counts and the closing claim that every report shares."""

from collections import Counter, defaultdict
from typing import get_args

from atcontract.runner.results import (
    VERDICTS,
    CheckResult,
    Report,
    RequirementResult,
    RequirementStatus,
)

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


def detail(result: CheckResult) -> str:
    """What to say of a check after its id."""
    if result.verdict in ("skip", "error"):
        return result.reason or ""
    counts = Counter(each.held for each in result.expectations)
    return ", ".join(f"{counts[held]} {word}" for held, word in HELD.items() if counts[held])


def standings(report: Report) -> dict[str, int]:
    counts = Counter(requirement.standing for requirement in report.requirements)
    return {status: counts[status] for status in get_args(RequirementStatus)}


def by_area(report: Report) -> dict[str, list[RequirementResult]]:
    areas = defaultdict(list)
    for requirement in report.requirements:
        areas[requirement.id.partition("-")[0]].append(requirement)
    return areas


def notices(report: Report) -> list[str]:
    return [
        *(f"Incomplete: {problem}" for problem in report.problems),
        *(f"Left behind: {leftover}" for leftover in report.leftovers),
        *(f"Stale waiver, to remove: {w.check} {w.expectation}" for w in report.stale_waivers),
    ]


def outcome(report: Report) -> str:
    return f"{_OUTCOMES[report.exit_status]}: {_verdicts(report.results)}"


def claim(report: Report) -> dict[str, str]:
    by_authority = defaultdict(list)
    for result in report.results:
        by_authority[result.authority].append(result)
    version = f" (version {report.server_version})" if report.server_version else ""
    return {
        "Server": report.target + version,
        "Suite": f"atcontract {report.suite_version}, lexicons of {report.lexicon_pin}",
        "Run": f"{report.started}, mode {report.mode}, profile {report.profile or 'none'}, "
        f"{report.requests} requests in {report.seconds:.1f} s",
        "Requirements": ", ".join(f"{n} {status}" for status, n in standings(report).items()),
        **{f"By {name}": _verdicts(results) for name, results in by_authority.items()},
    }


def _verdicts(results: list[CheckResult]) -> str:
    counts = Counter(result.verdict for result in results)
    return ", ".join(f"{counts[verdict]} {verdict}" for verdict in VERDICTS if counts[verdict])
