"""Works out once what every format leads with: the causes of the findings, and the answers."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, get_args

from atcontract.handwritten import causes as table
from atcontract.handwritten.causes import FindingPattern, KnownCause
from atcontract.protocol.text import shorten
from atcontract.reports.answers import answers
from atcontract.reports.repeat import ANY_500, rerun
from atcontract.reports.summary import counted
from atcontract.results.report import (
    IMPACTS,
    Cause,
    CheckResult,
    ExpectationResult,
    FindingId,
    Level,
    Report,
)

REFERENCE_PROFILE = "reference-pds"


class _Broken(NamedTuple):
    check: CheckResult
    expectation: ExpectationResult


_Group = tuple[KnownCause, list[_Broken]]


def diagnosed(report: Report) -> Report:
    """The report with its causes, worst first, and its answers."""
    own, waived, shared = list[_Broken](), list[_Broken](), list[_Broken]()
    for check in report.results:
        for each in check.broken:
            if each.reference_too or (each.waiver and report.profile == REFERENCE_PROFILE):
                shared.append(_Broken(check, each))
            else:
                (waived if each.waiver else own).append(_Broken(check, each))
    causes = [_cause(report, *group) for found in (own, waived) for group in _grouped(found)]
    causes.sort(key=_urgency)
    if shared:
        causes.append(_shared_cause(report, _strongest_first(shared)))
    return replace(report, causes=causes, answers=answers(report, causes))


def _grouped(found: Sequence[_Broken]) -> list[_Group]:
    if not found:
        return []
    # A contract notes every 500 of its endpoint. Where a check was about that very call, the
    # check says better what went wrong, so the contract's note waits to join it.
    judged = {_refusal(each) for each in found if each.expectation.id != ANY_500} - {None}

    def waits(each: _Broken) -> bool:
        return each.expectation.id == ANY_500 and _refusal(each) in judged

    left = _by_check([each for each in found if not waits(each)])
    groups = [group for known in table.known_causes() for group in _explained(known, left)]
    rest = _strongest_first([each for members in left.values() for each in members])
    # That an endpoint crashes on bad requests does not explain why it refuses a valid one.
    of_valid = [group for group in groups if _expected(group[1][0]) == "success"]
    groups += _by_default(_join_by_refusal(rest, of_valid))
    _join_by_refusal([each for each in found if waits(each)], groups)
    return groups


def _join_by_refusal(found: Sequence[_Broken], groups: Sequence[_Group]) -> list[_Broken]:
    """Adds each to a group whose endpoint refused in the same words. Returns the others."""
    by_refusal = {_refusal(each): members for _, members in reversed(groups) for each in members}
    by_refusal[None] = others = list[_Broken]()
    for each in found:
        by_refusal.get(_refusal(each), others).append(each)
    return others


def _take(patterns: Sequence[FindingPattern], left: dict[str, list[_Broken]]) -> list[_Broken]:
    """Removes what the patterns select from `left`, which is by check."""
    taken: list[_Broken] = []
    for pattern in patterns:
        for id in filter(pattern.covers, left):
            members, left[id] = left[id], []
            for each in members:
                (taken if pattern.selects(id, each.expectation) else left[id]).append(each)
    return taken


def _explained(known: KnownCause, left: dict[str, list[_Broken]]) -> Iterator[_Group]:
    roots = _strongest_first(_take(known.findings, left))
    if "{endpoint}" in known.summary:
        for id, members in _by_check(roots).items():
            yield replace(known, id=f"{known.id}:{id}"), members
    elif roots:
        yield known, roots + _take(known.explains, left)


def _by_default(found: Sequence[_Broken]) -> Iterator[_Group]:
    """What no known cause takes goes by its kind, by a rule that checks share, or by its check."""
    rules = Counter(each.rule for _, each in found)
    groups = defaultdict(list)
    for check, each in found:
        alike = each.kind or (each.rule if rules[each.rule] > 1 else check.id)
        groups[alike, table.default_for(check.id, each)].append(_Broken(check, each))
    for (_, default), members in groups.items():
        check, first = members[0]
        asked = default.question if first.level == "must" else ""
        breaks = None if asked is None else [asked] if asked else []
        summary = _literal(f"Broken rule: {first.rule}")
        fix = _literal(f"`atcontract explain {check.id}` gives the rule's source and its reason.")
        id = f"{check.id}:{first.id}"
        yield KnownCause(id, default.impact, summary, fix, breaks=breaks), members


def _literal(text: str) -> str:
    """A cause's sentences are format strings."""
    return text.replace("{", "{{").replace("}", "}}")


def _by_check(found: Sequence[_Broken]) -> dict[str, list[_Broken]]:
    members = defaultdict(list)
    for each in found:
        members[each.check.id].append(each)
    return members


def _expected(found: _Broken) -> str | None:
    return next((seen.expected for seen in found.expectation.findings), None)


def _refusal(found: _Broken) -> tuple[str, int, str] | None:
    """Where and how a request that should have been answered was turned down."""
    seen = found.expectation.findings[0] if found.expectation.findings else None
    if not (seen and (wire := seen.wire)):
        return None
    if wire.status == 500 or (wire.status >= 400 and _expected(found) == "success"):
        return wire.url.partition("?")[0], wire.status, wire.response_body
    return None


def _cause(report: Report, known: KnownCause, members: Sequence[_Broken]) -> Cause:
    check, first = members[0]
    seen = first.findings[0] if first.findings else None
    contracts = (id for id in _by_check(members) if id.startswith("contract."))
    endpoints = [id.removeprefix("contract.").removeprefix("com.atproto.") for id in contracts]
    values = {
        "endpoint": next(iter(endpoints), check.id),
        "endpoints": shorten(", ".join(endpoints), 200),
        "actual": shorten(seen.actual, 100) if seen else "",
        "note": (seen and seen.note) or "",
    }
    fix = known.fix and known.fix.format_map(values)
    must = any(each.level == "must" for _, each in members)
    decisive = not known.decisive or any(
        pattern.selects(check.id, each) for pattern in known.decisive for check, each in members
    )
    implied = [q.id for q in table.questions() if must and decisive and q.impact == known.impact]
    return Cause(
        id=known.id,
        impact=known.impact,
        verdict="waived" if first.waiver else "fail" if must else "warn",
        summary=known.summary.format_map(values),
        fix=fix or None,
        rerun=rerun(report, [check.id for check, _ in members], first.id),
        findings=[FindingId(check.id, each.id) for check, each in members],
        breaks=implied if known.breaks is None else [*known.breaks],
    )


def _shared_cause(report: Report, members: Sequence[_Broken]) -> Cause:
    unwaived = [each for _, each in members if not each.waiver]
    checks = counted(len({check.id for check, _ in members}), "check")
    fix = None
    if unwaived and _looks_like_reference(report):
        fix = f"This looks like the reference: `--profile {REFERENCE_PROFILE}` waives them."
    must = any(each.level == "must" for each in unwaived)
    return Cause(
        id="shared-with-reference",
        impact="conformity",
        verdict="fail" if must else "warn" if unwaived else "waived",
        summary=f"The reference server shares {counted(len(members), 'finding')}, in {checks}.",
        fix=fix,
        rerun=rerun(report, [check.id for check, _ in members], members[0].expectation.id),
        findings=[FindingId(check.id, each.id) for check, each in members],
        reference_too=True,
    )


def _looks_like_reference(report: Report) -> bool:
    """It gives a bare version number, and nearly always does what only the reference does."""
    habits = [
        each.held
        for result in report.results
        for each in result.expectations
        if each.level == "divergence" and each.held is not None
    ]
    bare_version = re.fullmatch(r"\d+\.\d+\.\d+", report.server_version or "")
    return bool(bare_version) and habits.count(False) * 10 <= len(habits)


def _strongest_first(found: Sequence[_Broken]) -> list[_Broken]:
    return sorted(found, key=lambda each: get_args(Level).index(each.expectation.level))


def _urgency(cause: Cause) -> tuple[bool, int, bool]:
    """Ties keep the order of the table, which lists the graver mistakes of an area first."""
    return cause.verdict == "waived", IMPACTS.index(cause.impact), cause.verdict != "fail"
