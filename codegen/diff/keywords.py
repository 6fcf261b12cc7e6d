"""Comparing the keywords of two schemas that the walk has matched."""

import json
from collections.abc import Iterator
from itertools import product
from math import inf
from typing import Any

from atcontract.codegen.diff.rules import Differences, Place
from atcontract.codegen.read.document import Node
from atcontract.codegen.read.grammar import GRANT_LISTS
from atcontract.codegen.read.prose import PROSE_KEYS, is_deprecated

_LOWER_BOUNDS = {"minimum": -inf, "minLength": 0, "minGraphemes": 0}
_UPPER_BOUNDS = ("maximum", "maxLength", "maxGraphemes", "maxSize")
_REPO_ACTIONS = ["create", "delete", "update"]


def compare_unions(old: Node, new: Node, place: Place, faulty: set[str]) -> Differences:
    """A member that is `faulty` is neither lost nor gained."""
    if old.get("closed") != new.get("closed"):
        yield place.key("closed").found("union-closed" if new.get("closed") else "union-opened")
    before, after = (set(each["refs"]) - faulty for each in (old, new))
    for ref in sorted(ref.removesuffix("#main") for ref in before - after):
        yield place.key("refs").found("union-variant-removed", old=ref)
    kind = "closed" if old.get("closed") else "open"
    for ref in sorted(ref.removesuffix("#main") for ref in after - before):
        yield place.key("refs").found(f"{kind}-union-extended", new=ref)


def compare_constraints(old: Node, new: Node, place: Place) -> Differences:
    for key in (*_LOWER_BOUNDS, *_UPPER_BOUNDS):
        before, after = (each.get(key, _LOWER_BOUNDS.get(key, inf)) for each in (old, new))
        if before != after:
            tighter = (after > before) == (key in _LOWER_BOUNDS)
            rule = "bound-tightened" if tighter else "bound-loosened"
            yield place.key(key).found(rule, key=key, **_values(old, new, key))
    for key in ("format", "const", "enum"):
        if (key in old) != (key in new):
            rule = f"{key}-added" if key in new else f"{key}-removed"
            yield place.key(key).found(rule, **_values(old, new, key))
        elif key == "enum":
            yield from _compare_listed(old, new, place, key, "enum-value")
        elif old.get(key) != new.get(key):
            yield place.key(key).found(f"{key}-changed", **_values(old, new, key))
    if old.get("default") != new.get("default"):
        yield place.key("default").found("default-changed", **_values(old, new, "default"))
    yield from _compare_listed(old, new, place, "knownValues", "known-value")
    before, after = (set(each.get("accept", ["*/*"])) for each in (old, new))
    place = place.key("accept")
    yield from (place.found("accept-narrowed", old=each) for each in _uncovered(before, after))
    yield from (place.found("accept-widened", new=each) for each in _uncovered(after, before))


def _compare_listed(old: Node, new: Node, place: Place, key: str, noun: str) -> Differences:
    before, after = (set(map(_show, each.get(key, ()))) for each in (old, new))
    return compare_members(before, after, place.key(key), noun)


def _uncovered(types: set[str], patterns: set[str]) -> list[str]:
    return sorted(t for t in types if patterns.isdisjoint((t, f"{t.split('/')[0]}/*", "*/*")))


def compare_permissions(old: Node, new: Node, place: Place) -> Differences:
    before, after = ({g for p in each["permissions"] for g in _grants(p)} for each in (old, new))
    return compare_members(before, after, place.key("permissions"), "permission")


def _grants(permission: Node) -> Iterator[str]:
    """Each single thing that a permission allows, so that regrouping them is no change."""
    implied = {"action": _REPO_ACTIONS} if permission["resource"] == "repo" else {}
    choices = [
        [f"{key}={_show(each)}" for each in (value if key in GRANT_LISTS else [value])]
        for key, value in sorted((implied | permission).items())
        if key not in ("type", "description", "resource")
    ]
    return (" ".join((permission["resource"], *choice)) for choice in product(*choices))


def compare_members(old: set[str], new: set[str], place: Place, noun: str) -> Differences:
    if gone := old - new:
        yield place.found(f"{noun}-removed", old=", ".join(sorted(gone)))
    if come := new - old:
        yield place.found(f"{noun}-added", new=", ".join(sorted(come)))


def compare_prose(old: Node, new: Node, place: Place) -> Differences:
    if is_deprecated(old) != is_deprecated(new):
        yield place.key("description").found("deprecated" if is_deprecated(new) else "undeprecated")
        return
    for key in PROSE_KEYS:
        if old.get(key) != new.get(key):
            yield place.key(key).found("reworded", key=key, **_values(old, new, key))


def _values(old: Node, new: Node, key: str) -> dict[str, str]:
    return {"old": _show(old.get(key)), "new": _show(new.get(key))}


def _show(value: Any) -> str:
    return "none" if value is None else json.dumps(value, ensure_ascii=False)
