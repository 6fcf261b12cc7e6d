"""Finds the suite's own gaps: unchecked requirements, wrong citations, missing notes."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from atcontract.handwritten.catalogue import Requirement
from atcontract.profile_files.stale import waived_by
from atcontract.runner.check import Check, Expectation
from atcontract.runner.profile import Profile

_STRENGTH = {"may": 0, "divergence": 0, "should": 1, "must": 2}


def flaws(
    checks: Sequence[Check],
    catalogue: Mapping[str, Requirement],
    lexicons: Collection[str],
    endpoints: Collection[str],
    noted: Collection[str],
    profiles: Sequence[Profile],
) -> Iterator[str]:
    cited = {cite for check in checks for each in check.expectations for cite in each.cites}
    for row in catalogue.values():
        if row.id not in cited and not row.unchecked:
            yield f"{row.id} has no check, and no reason for having none"
        elif row.id in cited and row.unchecked:
            yield f"{row.id} has a check, yet is listed as unchecked"
    for check in checks:
        for each in check.expectations:
            yield from (f"{check.id} {each.id} {f}" for f in _miscited(each, catalogue, lexicons))
    yield from (f"{nsid} has no endpoint note" for nsid in endpoints if nsid not in noted)
    yield from (f"the note for {nsid} names no endpoint" for nsid in noted if nsid not in endpoints)
    for profile in profiles:
        for waiver in profile.waivers:
            if not waived_by(waiver, checks):
                yield f"{profile.name}: {waiver.check} {waiver.expectation} waives nothing"
        for nsid in sorted(profile.serves.difference(endpoints)):
            yield f"{profile.name}: {nsid} is not an endpoint"


def _miscited(
    expectation: Expectation, catalogue: Mapping[str, Requirement], lexicons: Collection[str]
) -> Iterator[str]:
    for cite in expectation.cites:
        kind, _, name = cite.partition(":")
        if cite in catalogue:
            level = catalogue[cite].level
        elif kind == "reference" and name:
            level = "divergence"
        elif (kind == "interop" and name) or (kind == "lexicon" and name.split("#")[0] in lexicons):
            level = "must"
        else:
            yield f"cites {cite}, which is unknown"
            continue
        # Judged one by one, or a strong citation would carry a weak rule up to its own level.
        if _STRENGTH[expectation.level] > _STRENGTH[level]:
            yield f"is a {expectation.level}, but cites {cite}, which is only a {level}"
