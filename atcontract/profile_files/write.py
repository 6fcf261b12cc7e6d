"""Records a run in a profile, so that later runs fail only on what is new or lost."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import tomlkit

from atcontract.handwritten.catalogue import source_of
from atcontract.profile_files.format import FORMAT
from atcontract.profile_files.read import load_profile
from atcontract.protocol.text import printable, shorten
from atcontract.reports.files import refuse_unwritable, write
from atcontract.results.report import ExpectationResult, Report, Waiver
from atcontract.runner.check import Expectation
from atcontract.runner.profile import Profile
from atcontract.suite import assemble
from atcontract.toml_files import read_toml_text

_SPECIFICATION = "https://atproto.com/specs/atp"


def existing_profile(path: Path) -> Profile:
    refuse_unwritable(path)
    return load_profile(path.absolute()) if path.exists() else Profile(path.stem)


def write_profile(report: Report, path: Path) -> int:
    """Add what the file lacks, keeping all that it holds. Returns how many waivers that is."""
    profile = existing_profile(path)
    document = tomlkit.parse(read_toml_text(path) if path.exists() else f"format = {FORMAT}\n")
    judged = [each.id for each in report.results if each.verdict in ("pass", "warn", "fail")]
    for key, found in (("serves", report.served), ("judged", judged)):
        listed = document.setdefault(key, tomlkit.array().multiline(True))
        listed.extend(sorted(set(found) - set(listed)))
    added = _missing_waivers(report, profile)
    for waiver in added:
        table = {key: value for key, value in vars(waiver).items() if value}
        document.setdefault("waiver", tomlkit.aot()).append(table)
    write(path, document.as_string())
    return len(added)


def _missing_waivers(report: Report, profile: Profile) -> list[Waiver]:
    by_chance = {
        (c.id, e.id): e for c in assemble().checks for e in c.expectations if e.intermittent
    }
    waivers: list[Waiver] = []
    for result in report.results:
        for each in result.broken:
            chance = (result.id, each.id) in by_chance
            # A loss is accepted by taking it out of the profile.
            if not each.cites[0].startswith("profile:"):
                waivers += _exact_waivers(result.id, each, chance)
            if chance:
                alike = _same_trial(result.id, by_chance)
                waivers += [replace(waivers[-1], check=id, expectation=name) for id, name in alike]
    unique = {(each.check, each.expectation, each.cause): each for each in waivers}
    return [
        each for (id, name, cause), each in unique.items() if not profile.waiver(id, name, [cause])
    ]


def _same_trial(
    check_id: str, by_chance: Mapping[tuple[str, str], Expectation]
) -> list[tuple[str, str]]:
    """Next time, a race or a coin's toss may break another of the check's chance expectations,
    or one of the same kind in another check."""
    kinds = {each.kind for (id, _), each in by_chance.items() if id == check_id} - {None}
    return [ids for ids, each in by_chance.items() if ids[0] == check_id or each.kind in kinds]


def _exact_waivers(
    check_id: str, broken: ExpectationResult, intermittent: bool
) -> Iterator[Waiver]:
    """One for each cause. Where another profile had waived it, the explanation carries over."""
    link = next(filter(None, map(source_of, broken.cites)), _SPECIFICATION)
    by_cause = {None if intermittent else each.cause: each for each in broken.findings}
    for cause, seen in by_cause.items():
        expected, actual = shorten(seen.expected, 120), shorten(seen.actual, 120)
        note = printable(f"To be explained: expected {expected}, got {actual}")
        like = broken.waiver or Waiver("", "", note, link, intermittent)
        yield replace(like, check=check_id, expectation=broken.id, cause=cause)
