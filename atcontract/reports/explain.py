"""Describes the suite itself: one check or requirement, or the whole check reference."""

from collections.abc import Iterator, Sequence

from atcontract.handwritten.catalogue import Requirement, requirements, source_of
from atcontract.reports.rendering import fill
from atcontract.reports.summary import counted
from atcontract.runner.check import Check
from atcontract.selection import select
from atcontract.settings import spelling


def explain(id: str, checks: Sequence[Check]) -> str:
    # Reports print a finding as `check: expectation`.
    id = id.strip().partition(":")[0]
    if requirement := requirements().get(id.upper()):
        return "\n".join(_requirement(requirement, checks))
    chosen = [check for check in checks if id in (check.id, check.endpoint)]
    return "\n\n".join("\n".join(_check(check)) for check in chosen or select(checks, [id], []))


def check_reference(checks: Sequence[Check]) -> str:
    """The text of docs/checks.md."""
    written = [check for check in checks if not check.id.startswith("contract.")]
    unchecked = [row for row in requirements().values() if row.unchecked]
    return fill("checks.md", checks=written, unchecked=unchecked, needs=_needs, cited=_cited)


def _check(check: Check) -> Iterator[str]:
    yield f"{check.id}: {check.title}"
    yield f"  {check.rationale}"
    yield f"  Tier {check.tier}, authority {check.authority}. Needs: {_needs(check)}.\n"
    for each in check.expectations:
        yield f"  {each.level:10} {each.id}: {each.rule} [{', '.join(each.cites)}]"
    yield ""
    for id in _cited(check):
        yield f"  {id}  {requirements()[id].statement}\n    {source_of(id)}"


def _requirement(row: Requirement, checks: Sequence[Check]) -> Iterator[str]:
    yield f"{row.id} ({row.level}): {row.statement}\n  {row.source}\n"
    if row.unchecked:
        yield f"  Not checked: {row.unchecked}"
    yield from (f"  {check.id}" for check in checks if row.id in _cited(check))


def _cited(check: Check) -> list[str]:
    return sorted(
        {cite for each in check.expectations for cite in each.cites} & requirements().keys()
    )


def _needs(check: Check) -> str:
    needs = check.requires
    kind = "" if needs.kind == "any" else f"{needs.kind} "
    accounts = [counted(len(needs.accounts), f"{kind}account")] if needs.accounts else []
    return ", ".join([check.mode, *accounts, *map(spelling, needs.options)])
