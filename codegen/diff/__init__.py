"""The changelog between two sets of lexicons."""

import copy
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

from atcontract.codegen.diff.accepted import read_accepted
from atcontract.codegen.diff.changelog import Changelog as Changelog
from atcontract.codegen.diff.changelog import Kind, LexiconChange
from atcontract.codegen.diff.reach import Party, Use, UseIndex
from atcontract.codegen.diff.rules import RULES, Difference, Effect, Place
from atcontract.codegen.diff.walk import differences
from atcontract.codegen.read.document import leave_out
from atcontract.codegen.read.lexicons import Lexicons, borrowed, check_refs
from atcontract.codegen.read.parsing import LexiconFault, LexiconSet
from atcontract.codegen.read.sources import load_old_side, load_source
from atcontract.protocol.errors import InputError

_BOTH: tuple[Party, ...] = ("clients", "servers")
_HARMLESS: dict[Effect, Kind] = {
    Effect.NONE: "compatible",
    Effect.WORDING: "wording",
    Effect.GUESS: "guess",
}


def diff_lexicons(
    old: str | Path,
    new: str | Path,
    *,
    only: Sequence[str] = (),
    exclude: Sequence[str] = (),
    accepted: str | Path | None = None,
) -> Changelog:
    """Compare two lexicon sets: folders, `REVISION:FOLDER` in git, or `@atproto/api` versions.

    If `new` is a folder, `old` may be a git revision alone.

    `only` keeps the lexicons whose NSID starts with one of the given prefixes. Without it, a
    package version that is compared with a folder is cut down to the folder's namespaces.
    `exclude` holds glob patterns of files or NSIDs, and `accepted` names a file of accepted
    changes. Raises `InputError` if a set cannot be read at all.
    """
    with ThreadPoolExecutor() as pool:  # two downloads overlap
        before = pool.submit(load_old_side, old, new, exclude)
        after = load_source(new, exclude)
    return diff_sets(before.result(), after, only, accepted)


def diff_sets(
    old: LexiconSet, new: LexiconSet, only: Sequence[str] = (), accepted: str | Path | None = None
) -> Changelog:
    """The same for sets that are already read."""
    nsids = {*old.lexicons, *new.lexicons, *old.left_out, *new.left_out}
    if not nsids:
        raise InputError(f"Neither {old.label} nor {new.label} holds a lexicon.")
    for prefix in only:
        if not any(nsid.startswith(prefix) for nsid in nsids):
            raise InputError(f'No lexicon in either set starts with "{prefix}".')
    if not only and bool(old.version) != bool(new.version):
        own = (new if old.version else old).lexicons
        only = [".".join(nsid.split(".")[:2]) + "." for nsid in own]
    changelog = compare(old, new, only)
    if accepted:
        changelog = read_accepted(Path(accepted)).applied_to(changelog, nsids, only)
    return changelog


def compare(old: LexiconSet, new: LexiconSet, only: Sequence[str] = ()) -> Changelog:
    """The changelog before any change is accepted. Faulty parts are named, and not compared."""
    prefixes = tuple(only) or ("",)
    old, new = (replace(side, faults=list(side.faults)) for side in (old, new))
    faulty_refs = check_refs(old) | check_refs(new)
    sound = [_comparable(side.lexicons, old, new) for side in (old, new)]
    before, after = (UseIndex(side.lexicons | borrowed(side.lexicons)) for side in (old, new))
    changes = tuple(
        replace(_classify(found, before, after), **_location(found.place, old, new))
        for found in differences(sound[0], sound[1], faulty_refs)
        if found.place.nsid.startswith(prefixes)
    )
    # A file too damaged to show its NSID may be one of those asked for.
    old_faults, faults = (
        tuple(f for f in side.faults if not f.lexicon or f.lexicon.startswith(prefixes))
        for side in (old, new)
    )
    known = set(map(_identity, old_faults))
    new_faults = tuple(fault for fault in faults if _identity(fault) not in known)
    is_first = not (old.lexicons or old.faults)
    notices = (f"{old.label} holds no lexicon, so all are new.",) if is_first else ()
    return Changelog(old.label, new.label, changes, new_faults, old_faults, notices=notices)


def _comparable(lexicons: Lexicons, *sides: LexiconSet) -> Lexicons:
    kept = dict(lexicons)
    for side in sides:
        for nsid, paths in side.left_out.items():
            if () in paths:
                kept.pop(nsid, None)
            elif nsid in kept:
                kept[nsid] = copy.deepcopy(kept[nsid])
                for path in paths:
                    leave_out(kept[nsid], path)
    return kept


def _identity(fault: LexiconFault) -> tuple[str, str, str]:
    """What stays the same when a faulty file is moved, or edited elsewhere."""
    # Only the fault of a repeated id names a file, and so its side, in its text.
    problem = "" if fault.path == "$.id" else fault.problem
    return fault.lexicon or Path(fault.file).name, fault.path, problem


def _location(place: Place, old: LexiconSet, new: LexiconSet) -> dict[str, Any]:
    if file := new.files.get(place.nsid):
        return {"file": file.path, "line": file.line_of(place.keys)}
    return {"file": old.files[place.nsid].path} if place.nsid in old.files else {}


def _classify(difference: Difference, old: UseIndex, new: UseIndex) -> LexiconChange:
    rule, place, sentence = difference
    before, after = (side.uses(place.nsid, place.definition, place.section) for side in (old, new))
    # A changed definition affects only the endpoints that use it both before and after.
    on_one_side = rule.startswith(("schema-", "definition-"))
    uses = before | after if on_one_side else before & after
    effect, _ = RULES[rule]
    kind = _HARMLESS.get(effect, "breaking")
    hurts = _hurt_by(effect, uses) if kind == "breaking" else ()
    endpoints = tuple(sorted({use.nsid for use in uses if use.is_endpoint}))
    records = tuple(sorted({use.nsid for use in uses if not use.is_endpoint}))
    return LexiconChange(rule, kind, place.nsid, place.path, sentence, hurts, endpoints, records)


def _hurt_by(effect: Effect, uses: set[Use]) -> tuple[Party, ...]:
    """Who breaks if they stay with the old schema while the other side moves to the new one."""
    if effect is Effect.WITHDRAWS:
        return ("clients",)
    senders = {use.sender for use in uses}
    # With no use in sight, other people's lexicons may still refer to it, in either direction.
    if effect is Effect.REPLACES or len(senders) != 1 or None in senders:
        return _BOTH
    return tuple(party for party in _BOTH if (party in senders) == (effect is Effect.NARROWS))
