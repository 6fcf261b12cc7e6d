"""The counts, titles and remarks that every format shares."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

from atcontract.results.report import VERDICTS, Answer, CheckResult, Report, RequirementResult
from atcontract.target.modes import MODES, Mode

TIERS = {
    0: "Discovery",
    1: "Endpoints and repositories",
    2: "Firehose",
    3: "Authentication and identity",
    4: "Comparison with the reference",
}
IMPACT_TITLES = {
    "security": "Security",
    "data": "Lost or damaged data",
    "federation": "Federation",
    "sign-in": "Signing in",
    "apps": "Apps",
    "conformity": "Conformity alone",
}
HELD = {True: "held", False: "broken", None: "unevaluated"}
# By the start of a requirement's id.
_AREAS = {
    "ACCT": "Accounts",
    "BLOB": "Blobs",
    "CRYPTO": "Cryptography",
    "DATA": "Data model",
    "HOST": "Hosting",
    "ID": "Identity",
    "LEX": "Lexicons",
    "OAUTH": "OAuth",
    "PERM": "Permissions",
    "REPO": "Repositories",
    "STREAM": "Event streams",
    "SYN": "Identifier syntax",
    "SYNC": "Sync",
    "XRPC": "HTTP API",
}
_STANDINGS = ("passed", "failed", "warned", "waived", "skipped", "manual")
_SKIPS = {
    "option": "without their option",
    "unserved": "not served",
    "prerequisite": "after a failed step",
    "safety": "for safety",
}
# The same trouble with different requests is one kind of error.
_REQUEST = re.compile(r"^[A-Z]+ \S+: ")
_OUTCOMES = {0: "Nothing failed", 1: "Failed", 2: "Nothing could be judged", 3: "Incomplete"}


def tier_title(tier: int) -> str:
    return f"Tier {tier}: {TIERS.get(tier, 'Other checks')}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def server(report: Report) -> str:
    return report.target + (f" (version {report.server_version})" if report.server_version else "")


def outcome(report: Report) -> str:
    strictly = report.exit_status == 1 and not report.counts["fail"]
    word = "Failed under --strict" if strictly else _OUTCOMES[report.exit_status]
    return f"{word}. {counted(len(report.results), 'check')}: {_verdicts(report.results)}"


def detail(result: CheckResult) -> str:
    """What to say of a check after its id."""
    if result.verdict in ("skip", "error"):
        return result.reason or ""
    counts = Counter(each.held for each in result.expectations)
    return ", ".join(f"{counts[held]} {word}" for held, word in HELD.items() if counts[held])


def explanation(report: Report, answer: Answer) -> str:
    """What to say after yes, no or not checked. Causes go by their numbers."""
    against = [(n, cause) for n, cause in enumerate(report.causes, 1) if cause.id in answer.causes]
    numbers = [number for number, cause in against if cause.verdict != "waived"]
    but = "but " if answer.answer == "yes" else ""
    parts = [f"{but}see {', '.join(_ranges(numbers))}"] if numbers else []
    if waived := len(against) - len(numbers):
        parts.append(counted(waived, "waived cause"))
    return "; ".join(filter(None, [*parts, answer.detail]))


def _ranges(numbers: Sequence[int]) -> Iterator[str]:
    for _, run in groupby(enumerate(numbers), key=lambda pair: pair[1] - pair[0]):
        first, *rest = (str(number) for _, number in run)
        yield from [f"{first} to {rest[-1]}"] if rest[1:] else [first, *rest]


def needed_mode(report: Report, skipped: CheckResult) -> Mode:
    """A contract starts in any mode, and skips only on finding that its calls write."""
    wider = MODES[MODES.index(report.mode) + 1 :] or [report.mode]
    return skipped.mode if skipped.mode in wider else wider[0]


def skips(report: Report) -> str:
    """Why checks were skipped, by kind."""
    kinds = Counter(
        f"until --mode {needed_mode(report, each)}"
        if each.skip == "mode"
        else _SKIPS.get(each.skip or "")
        for each in report.results
        if each.verdict == "skip"
    )
    return ", ".join(f"{n} {kind or 'not applicable'}" for kind, n in kinds.most_common())


def errors(report: Report) -> dict[str, list[str]]:
    """The checks that gave no result, by the first reason of each kind, the commonest first."""
    kinds = defaultdict(list)
    for result in report.results:
        if result.verdict == "error":
            kinds[_REQUEST.sub("", result.reason or "")].append(result)
    commonest = sorted(kinds.values(), key=len, reverse=True)
    return {alike[0].reason or "": [each.id for each in alike] for alike in commonest}


def remarks(report: Report) -> list[str]:
    return [
        *(f"Left behind: {leftover}" for leftover in report.leftovers),
        *(f"Stale waiver, to remove: {w.check} {w.expectation}" for w in report.stale_waivers),
        *(f"Note: {notice}" for notice in report.notices),
        *(f"Incomplete: {problem}" for problem in report.problems),
    ]


def by_area(report: Report) -> dict[str, list[tuple[RequirementResult, str]]]:
    """Each requirement with its standing. Only a failed check makes that `failed` here."""
    failed = {
        cite
        for result in report.results
        for each in result.broken
        if each.level == "must" and not each.waiver
        for cite in each.cites
    }
    areas: dict[str, list[tuple[RequirementResult, str]]] = defaultdict(list)
    for row in report.requirements:
        warned = row.standing == "failed" and row.id not in failed
        code = row.id.partition("-")[0]
        areas[_AREAS.get(code, code)].append((row, "warned" if warned else row.standing))
    return dict(sorted(areas.items()))


def standings(report: Report) -> dict[str, int]:
    counts = Counter(standing for rows in by_area(report).values() for _, standing in rows)
    return {standing: counts[standing] for standing in _STANDINGS}


def run(report: Report) -> str:
    profile = f", profile {report.profile}" if report.profile else ""
    requests = counted(report.requests, "request")
    return f"mode {report.mode}{profile}, {requests} in {report.seconds:.1f} s"


def claim(report: Report) -> dict[str, str]:
    by_authority = defaultdict(list)
    for result in report.results:
        by_authority[result.authority].append(result)
    return {
        "Server": server(report),
        "Suite": f"atcontract {report.suite_version}, lexicons of {report.lexicon_pin}",
        "Run": f"{report.started}, {run(report)}",
        "Requirements": ", ".join(f"{n} {word}" for word, n in standings(report).items()),
        **{f"By {name}": _verdicts(results) for name, results in by_authority.items()},
    }


def _verdicts(results: Sequence[CheckResult]) -> str:
    counts = Counter(result.verdict for result in results)
    return ", ".join(f"{counts[verdict]} {verdict}" for verdict in VERDICTS if counts[verdict])
