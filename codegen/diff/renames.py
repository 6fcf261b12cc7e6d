"""Guessing which removed field became which added one."""

from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import product

from atcontract.codegen.read.document import Node

_MAX_PAIRS = 2_500
_MAX_NAME = 100


def likely_renames(old: dict[str, Node], new: dict[str, Node]) -> Iterator[tuple[str, str]]:
    """Pairs of names, the likeliest first. Each name is in one pair at most."""
    gone, come = sorted(old.keys() - new.keys()), sorted(new.keys() - old.keys())
    if len(gone) * len(come) > _MAX_PAIRS:
        return
    pairs = list(product(gone, come))
    alike = [(a, b) for a, b in pairs if _shape(old[a]) == _shape(new[b])]
    times = Counter(name for pair in alike for name in pair)
    # The same schema says much only if no other field could be meant.
    uniquely_alike = {(a, b) for a, b in alike if times[a] == times[b] == 1}
    scores = {}
    for a, b in pairs:
        score = SequenceMatcher(None, a[:_MAX_NAME].lower(), b[:_MAX_NAME].lower()).ratio()
        score += 0.2 * (old[a]["type"] == new[b]["type"])
        score += 0.6 * (old[a].get("description", 0) == new[b].get("description", 1))
        score += 0.6 * ((a, b) in uniquely_alike)
        if score >= 0.8:
            scores[a, b] = score
    taken: set[str] = set()
    for pair in sorted(scores, key=lambda pair: -scores[pair]):
        if taken.isdisjoint(pair):
            taken.update(pair)
            yield pair


def _shape(schema: Node) -> Node:
    return {key: value for key, value in schema.items() if key != "description"}
