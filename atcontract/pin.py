"""`make pin VERSION=…`: move the pin, and say what has to follow it."""

from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

import click

from atcontract.codegen.diff import Changelog, compare
from atcontract.codegen.diff.render import as_text
from atcontract.codegen.pin import pinned_part, write_pin
from atcontract.codegen.read.grammar import ENDPOINT_TYPES
from atcontract.codegen.read.lexicons import PIN_FOLDER, Lexicons, main_type, read_lexicons
from atcontract.codegen.read.parsing import LexiconSet
from atcontract.codegen.read.sources import load_source
from atcontract.handwritten.notes import NOTES
from atcontract.profile_files.read import built_in, load_profile
from atcontract.protocol.errors import InputError
from atcontract.runner.profile import Profile

_ADVICE = {"new": "review", "changed": "review", "gone": "remove"}


def move_pin(
    name: str, folder: Path, noted: Collection[str] = (), profiles: Iterable[Profile] = ()
) -> str:
    """Rewrite `folder` from the source `name`, and return the report for the maintainer."""
    source = load_source(name)
    new = pinned_part(source)
    try:
        old = LexiconSet("The pin", read_lexicons(folder))
    except InputError as problem:
        # Pinning again is the way to repair a damaged pin, so this must not stop it.
        parts = [f"There is no changelog, as the old pin cannot be read: {problem}"]
    else:
        changelog = compare(old, new)
        parts = [as_text(changelog)]
        events = _endpoint_events(changelog, old.lexicons, new.lexicons)
        if tasks := list(_tasks(events, noted, profiles)):
            parts.append("\n  ".join(("Needs attention", *tasks)))
    write_pin(source, folder)
    return "\n\n".join((*parts, f"Pinned {len(new.lexicons)} schemas. Next: make generate"))


def _endpoint_events(changelog: Changelog, old: Lexicons, new: Lexicons) -> dict[str, str]:
    """Each endpoint that the changelog touches: whether it is new, changed or gone."""
    before, after = ({n for n in s if main_type(s[n]) in ENDPOINT_TYPES} for s in (old, new))
    touched = {nsid for change in changelog.changes for nsid in change.endpoints}
    return {
        nsid: "gone" if nsid not in after else "changed" if nsid in before else "new"
        for nsid in sorted(touched | (before ^ after))
    }


def _tasks(
    events: dict[str, str], noted: Collection[str], profiles: Iterable[Profile]
) -> Iterator[str]:
    for nsid, event in events.items():
        if nsid in noted and event != "new":
            yield f"{nsid} is {event}: {_ADVICE[event]} its endpoint note."
        elif nsid not in noted and event != "gone":
            yield f"{nsid} is {event}: write its endpoint note."
    for profile in profiles:
        for nsid, event in events.items():
            if event == "gone" and nsid in profile.serves:
                yield f"{nsid} is gone: remove it from `serves` in profile {profile.name}."
            for waiver in profile.waivers_for(f"contract.{nsid}"):
                # A pattern may still be needed for the other checks that it matches.
                advice = "review" if "*" in waiver.check else _ADVICE[event]
                what = f"the waiver of {waiver.check} ({waiver.expectation})"
                yield f"{nsid} is {event}: {advice} {what} in profile {profile.name}."


@click.command()
@click.argument("version")
def main(version: str) -> None:
    """Pin the com.atproto lexicons of VERSION: a version of npm @atproto/api, or a folder."""
    if not version:
        raise click.UsageError("Say what to pin: make pin VERSION=0.21.0, or VERSION=FOLDER.")
    try:
        profiles = [load_profile(name) for name in built_in()]
        click.echo(move_pin(version, PIN_FOLDER, NOTES, profiles))
    except InputError as problem:
        click.echo(f"Error: {problem}", err=True)
        raise SystemExit(2) from None


if __name__ == "__main__":
    main()
