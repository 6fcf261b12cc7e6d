"""Verifying a repository's whole tree and every record, a subtree at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import TypeVar

from atcontract.protocol.blocks import Blocks
from atcontract.protocol.car import MapFunction
from atcontract.protocol.cid import Cid
from atcontract.protocol.errors import ProtocolError
from atcontract.protocol.limits import MAX_COLLECTIONS, LimitError
from atcontract.protocol.mst import Nodes, Subtree, walk
from atcontract.protocol.mst_node import key_text
from atcontract.protocol.records import RecordChecker

T = TypeVar("T")

MAX_PROBLEMS = 100
# A subtree of this layer has about a thousand records.
_TOP_TASK_LAYER = 4
_ENTRIES_AT_A_TIME = 1024


@dataclass(slots=True)
class Contents:
    """What a sound tree holds."""

    records: int = 0
    collections: set[str] = field(default_factory=set)
    problems: list[ProtocolError] = field(default_factory=list)
    """One for each record that is bad or missing, up to MAX_PROBLEMS."""

    def add(self, other: "Contents") -> None:
        self.records += other.records
        self.problems += other.problems[: MAX_PROBLEMS - len(self.problems)]
        self.collections |= other.collections
        if len(self.collections) > MAX_COLLECTIONS:
            raise LimitError("REPO-01", f"there are over {MAX_COLLECTIONS:,} collections")


def verify_contents(
    blocks: Blocks,
    root: Cid,
    *,
    collections: Callable[[str], bool] | None = None,
    map: MapFunction = map,
) -> Contents:
    """Raise for a broken or incomplete tree, and list the records that break a rule.

    `collections` picks those whose records are checked. The result does not depend on `map`.
    """
    checker, whole = RecordChecker(blocks), Contents()

    def verify_entries(keys: list[bytes], links: list[bytes], part: Contents) -> None:
        found = Contents(len(keys), _collections_in(keys))
        if collections and not all(collections(name) for name in found.collections):
            picked = [i for i, key in enumerate(keys) if collections(_collection_of(key))]
            keys, links = [keys[i] for i in picked], [links[i] for i in picked]
        room = MAX_PROBLEMS - max(len(whole.problems), len(part.problems))
        found.problems = list(islice(checker.problems(keys, links), room))
        part.add(found)

    def verify_part(nodes: Nodes) -> Contents:
        part = Contents()
        keys: list[bytes] = []
        links: list[bytes] = []
        for _, node_keys, node_links in nodes:
            keys += node_keys
            links += node_links
            if len(keys) >= _ENTRIES_AT_A_TIME:
                verify_entries(keys, links, part)
                keys, links = [], []
        verify_entries(keys, links, part)
        return part

    for part in walk_in_parts(blocks, root, verify_part, map):
        whole.add(part)
    return whole


def walk_in_parts(
    blocks: Blocks, root: Cid, work: Callable[[Nodes], T], map: MapFunction
) -> Iterator[T]:
    """Give `work` the top of the tree, and then each subtree below that as a task for `map`."""
    subtrees: list[Subtree] = []
    # Each layer holds a quarter of the one below, so this makes dozens of tasks or more.
    layer = min(max(blocks.count.bit_length() // 2 - 4, 0), _TOP_TASK_LAYER)
    yield work(walk(blocks, Subtree(root.binary), stop_at=(layer, subtrees)))
    yield from map(lambda top: work(walk(blocks, top)), subtrees)


def _collection_of(key: bytes) -> str:
    return key_text(key.partition(b"/")[0])


def _collections_in(keys: list[bytes]) -> set[str]:
    # Whatever sorts between two keys of one collection is of that collection too.
    if keys and b"/" in (least := min(keys)):
        name = least.partition(b"/")[0]
        if max(keys).startswith(name + b"/"):
            return {key_text(name)}
    return set(map(_collection_of, keys))
