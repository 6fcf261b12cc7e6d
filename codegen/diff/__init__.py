"""The changelog between two sets of lexicons."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from atcontract.codegen.diff.reach import Party, Use, UseIndex
from atcontract.codegen.diff.rules import RULES, Difference, Effect
from atcontract.codegen.diff.walk import differences
from atcontract.codegen.read.lexicons import borrowed
from atcontract.codegen.read.sources import Source, load_source
from atcontract.protocol.errors import InputError

Kind = Literal["breaking", "compatible", "wording"]

_BOTH: tuple[Party, ...] = ("clients", "servers")


@dataclass(frozen=True)
class LexiconChange:
    """One change, with the endpoints and record types that it reaches through refs."""

    rule: str
    kind: Kind
    lexicon: str
    path: str
    sentence: str
    hurts: tuple[Party, ...]
    endpoints: tuple[str, ...]
    records: tuple[str, ...]


@dataclass(frozen=True)
class Changelog:
    """Every change from `old` to `new`, in the order of their lexicons."""

    old: str
    new: str
    changes: tuple[LexiconChange, ...]

    @property
    def breaking(self) -> bool:
        return any(change.kind == "breaking" for change in self.changes)


def diff_lexicons(old: str | Path, new: str | Path, *, only: tuple[str, ...] = ()) -> Changelog:
    """Compare two lexicon sets: folders, `REVISION:FOLDER` in git, or `@atproto/api` versions.

    `only` keeps the lexicons whose NSID starts with one of the given prefixes. Without it, a
    package version that is compared with a folder is cut down to the folder's namespaces.
    Raises `InputError` if a set cannot be read.
    """
    with ThreadPoolExecutor() as pool:  # two downloads overlap
        before, after = pool.map(load_source, (old, new))
    names = before.lexicons.keys() | after.lexicons.keys()
    for prefix in only:
        if not any(nsid.startswith(prefix) for nsid in names):
            raise InputError(f'No lexicon in either set starts with "{prefix}".')
    if not only and bool(before.version) != bool(after.version):
        own = (after if before.version else before).lexicons
        only = tuple({".".join(nsid.split(".")[:2]) + "." for nsid in own})
    changelog = compare(before, after)
    kept = (each for each in changelog.changes if each.lexicon.startswith(only or ""))
    return replace(changelog, changes=tuple(kept))


def compare(old: Source, new: Source) -> Changelog:
    """The changelog between two sets that are already read."""
    indexes = [UseIndex(each.lexicons | borrowed(each.lexicons)) for each in (old, new)]
    changes = (_classify(each, *indexes) for each in differences(old.lexicons, new.lexicons))
    return Changelog(old.label, new.label, tuple(changes))


def _classify(difference: Difference, old: UseIndex, new: UseIndex) -> LexiconChange:
    rule, place, sentence = difference
    before, after = (
        index.uses(place.nsid, place.definition, place.section) for index in (old, new)
    )
    # A changed definition affects only the endpoints that use it both before and after.
    on_one_side = rule.startswith(("schema-", "definition-"))
    uses = before | after if on_one_side else before & after
    effect, _ = RULES[rule]
    hurts = _hurt_by(effect, uses)
    kind: Kind = "breaking" if hurts else "wording" if effect is Effect.WORDING else "compatible"
    endpoints = tuple(sorted({use.nsid for use in uses if use.is_endpoint}))
    records = tuple(sorted({use.nsid for use in uses if not use.is_endpoint}))
    return LexiconChange(rule, kind, place.nsid, place.path, sentence, hurts, endpoints, records)


def _hurt_by(effect: Effect, uses: set[Use]) -> tuple[Party, ...]:
    """Who breaks if they stay with the old schema while the other side moves to the new one."""
    if effect in (Effect.NONE, Effect.WORDING):
        return ()
    if effect is Effect.WITHDRAWS:
        return ("clients",)
    senders = {use.sender for use in uses}
    # With no use in sight, other people's lexicons may still refer to it, in either direction.
    if effect is Effect.REPLACES or len(senders) != 1 or None in senders:
        return _BOTH
    return tuple(party for party in _BOTH if (party in senders) == (effect is Effect.NARROWS))
