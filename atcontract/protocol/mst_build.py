"""Building Merkle search trees: from records, or from a partial tree with its changes undone."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from atcontract.protocol.cid import Cid
from atcontract.protocol.errors import ProtocolError
from atcontract.protocol.mst import Subtree, verify_tree
from atcontract.protocol.mst_node import encode_node, layer_of


class Op(NamedTuple):
    """A change to one path. A create has no `prev`, and a delete has no `cid`."""

    path: str
    cid: Cid | None
    prev: Cid | None = None


class _Item(NamedTuple):
    """A record, or an absent subtree, which sorts just after its lower bound."""

    key: bytes
    is_subtree: bool
    layer: int
    link: bytes


def build_tree(records: Mapping[str, Cid]) -> tuple[Cid, dict[Cid, bytes]]:
    """The root and the nodes of the one tree that holds these paths."""
    return _build(records, [])


def invert_ops(blocks: Mapping[Cid, bytes], root: Cid, ops: Sequence[Op]) -> Cid:
    """The root as it was before `ops`, from the part of the new tree that `blocks` hold.

    Too few nodes break SYNC-29, and an op that the tree contradicts breaks SYNC-30. All ops are
    undone together, which needs the fewest nodes. If all that remains is one absent node, it is
    returned as the root. Should that node be empty, the result differs from the previous root,
    as it would for any consumer.
    """
    tree = verify_tree(blocks, root, partial=True)
    records = tree.records
    for path, cid, prev in reversed(ops):
        key = path.encode()
        for subtree in tree.missing:
            if subtree.low < key < subtree.high:
                raise _needed(subtree.link)
        found = records.pop(path, None)
        if found != cid:
            raise ProtocolError(
                "SYNC-30",
                f"an op leaves {cid or 'nothing'} at {path}, but the tree has {found or 'nothing'}",
            )
        if prev:
            records[path] = prev
    return _build(records, tree.missing)[0]


def _build(records: Mapping[str, Cid], absent: Iterable[Subtree]) -> tuple[Cid, dict[Cid, bytes]]:
    items = [_Item(key.encode(), False, layer_of(key), cid.binary) for key, cid in records.items()]
    items += (_Item(subtree.low, True, subtree.layer or 0, subtree.link) for subtree in absent)
    items.sort()
    nodes: dict[Cid, bytes] = {}
    return Cid(_build_node(items, max((item.layer for item in items), default=0), nodes)), nodes


def _build_node(items: list[_Item], layer: int, nodes: dict[Cid, bytes]) -> bytes:
    keys, values = [], []
    gaps: list[list[_Item]] = [[]]
    for item in items:
        if item.layer < layer:
            gaps[-1].append(item)
        elif not item.is_subtree:
            keys.append(item.key)
            values.append(item.link)
            gaps.append([])
        elif len(items) == 1:
            return item.link
        else:
            raise _needed(item.link)
    subtrees = [_build_node(gap, layer - 1, nodes) if gap else None for gap in gaps]
    block = encode_node((keys, values, subtrees))
    cid = Cid.for_cbor(block)
    nodes[cid] = block
    return cid.binary


def _needed(link: bytes) -> ProtocolError:
    return ProtocolError("SYNC-29", f"undoing the ops needs tree node {Cid(link)}, which is absent")
