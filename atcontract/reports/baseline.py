"""Records a run's findings as waivers, so that later runs fail only on new ones."""

from pathlib import Path

import tomli_w

from atcontract.handwritten.catalogue import source_of
from atcontract.protocol.text import printable, shorten
from atcontract.reports.files import refuse_unwritable, write
from atcontract.runner.profile import FORMAT, Profile, load_profile
from atcontract.runner.results import Report, Waiver

_SPECIFICATION = "https://atproto.com/specs/atp"


def existing_profile(path: Path) -> Profile:
    refuse_unwritable(path)
    return load_profile(path.absolute()) if path.exists() else Profile(path.stem)


def write_profile(report: Report, path: Path) -> int:
    """Append the waivers that the file lacks, keeping all it holds. Returns how many."""
    profile, added = existing_profile(path), []
    for result in report.results:
        for each in result.broken:
            if profile.waiver(result.id, each.id):
                continue
            seen = each.findings[0]
            expected, actual = shorten(seen.expected, 120), shorten(seen.actual, 120)
            note = f"To be explained: expected {expected}, got {actual}"
            link = next(filter(None, map(source_of, each.cites)), _SPECIFICATION)
            waiver = each.waiver or Waiver(result.id, each.id, printable(note), link)
            if waiver not in added:
                added.append(waiver)
    tables = [{key: value for key, value in vars(waiver).items() if value} for waiver in added]
    text = "".join(f"\n[[waiver]]\n{tomli_w.dumps(table)}" for table in tables)
    write(path, text if path.exists() else f"format = {FORMAT}\n{text}", "a")
    return len(added)
