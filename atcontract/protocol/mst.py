"""Reading a Merkle search tree, whole or in part, with every rule of its shape checked.

A tree that passes is the only one its records can have, so rebuilding it gives the same root.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from hashlib import sha256
from typing import NamedTuple

from atcontract.protocol.blocks import finder
from atcontract.protocol.cid import Cid
from atcontract.protocol.errors import ProtocolError
from atcontract.protocol.limits import MAX_CBOR_BYTES, MAX_KEY_BYTES
from atcontract.protocol.mst_node import LAYER_BY_FIRST_BYTE, decode_node, key_text, layer_of

_ABOVE_EVERY_KEY = b"\xff" * (MAX_KEY_BYTES + 1)
# A Subtree's fields. A plain tuple is several times quicker to make.
_Place = tuple[bytes, int | None, bytes, bytes]
Nodes = Iterator[tuple[bytes, list[bytes], list[bytes]]]
"""Each node's binary CID, its keys and their values."""


class Subtree(NamedTuple):
    """A link to a node, with the layer and the two bounds that its keys must keep to."""

    link: bytes
    layer: int | None = None
    """None for the root, whose keys decide."""
    low: bytes = b""
    high: bytes = _ABOVE_EVERY_KEY


@dataclass(frozen=True, slots=True)
class Tree:
    """A verified tree, held in memory."""

    root: Cid
    records: dict[str, Cid]
    """Record CIDs by path, in key order."""
    nodes: set[Cid]
    missing: list[Subtree]
    """What a partial tree links to but lacks."""


def verify_tree(blocks: Mapping[Cid, bytes], root: Cid, *, partial: bool = False) -> Tree:
    """Check REPO-10 to REPO-18. An absent node breaks REPO-23, unless the tree is `partial`."""
    missing: list[Subtree] = []
    entries: list[tuple[bytes, bytes]] = []
    nodes = set()
    top = Subtree(root.binary)
    for link, keys, values in walk(blocks, top, missing=missing if partial else None):
        nodes.add(Cid(link))
        entries += zip(keys, values, strict=True)
    return Tree(root, {key_text(key): Cid(value) for key, value in sorted(entries)}, nodes, missing)


def walk(
    blocks: Mapping[Cid, bytes],
    top: Subtree,
    *,
    missing: list[Subtree] | None = None,
    stop_at: tuple[int, list[Subtree]] | None = None,
) -> Nodes:
    """Each node, checked. Absent nodes go to `missing`, if that is given.

    `stop_at` is a layer, and a list that gets the subtrees of that layer instead of the walk.
    """
    find = finder(blocks)
    pending: list[_Place] = [top]
    while pending:
        place = pending.pop()
        link = place[0]
        if stop_at and place[1] == stop_at[0]:
            stop_at[1].append(Subtree(*place))
        elif (block := find(link, MAX_CBOR_BYTES)) is not None:
            keys, values = _open(block, place, pending)
            yield link, keys, values
        elif missing is not None:
            missing.append(Subtree(*place))
        else:
            raise ProtocolError("REPO-23", f"tree node {Cid(link)} is missing")


class Proof(NamedTuple):
    """The result of searching a tree for one path."""

    record: Cid | None
    """None where the nodes prove that the path holds nothing."""
    nodes: list[Cid]
    """From the root down."""


def prove(blocks: Mapping[Cid, bytes], root: Cid, path: str) -> Proof:
    """Search for `path`. An absent node on the way proves nothing, and breaks SYNC-06.

    A key can only be in its own layer, so a proof of absence may leave out the layers below it.
    """
    key, nodes = path.encode(), []
    place: _Place | None = Subtree(root.binary)
    while place:
        cid = Cid(place[0])
        if cid not in blocks:
            if place[1] is not None and place[1] < layer_of(key):
                break
            raise ProtocolError("SYNC-06", f"tree node {cid}, on the way to {path}, is missing")
        nodes.append(cid)
        below: list[_Place] = []
        keys, values = _open(blocks[cid], place, below)
        if key in keys:
            return Proof(Cid(values[keys.index(key)]), nodes)
        place = next((each for each in below if each[2] < key < each[3]), None)
    return Proof(None, nodes)


def _open(block: bytes, place: _Place, below: list[_Place]) -> tuple[list[bytes], list[bytes]]:
    """A node's keys and values, checked against its place. Its subtrees' places go to `below`."""
    link, layer, low, high = place
    try:
        keys, values, subtrees = decode_node(block)
        if keys:
            if layer is None:
                layer = max(map(layer_of, keys))
            for key in keys:
                first = sha256(key).digest()[0]
                if LAYER_BY_FIRST_BYTE[first] != layer and layer_of(key) != layer:
                    raise _misplaced(keys, layer)
            if keys[0] <= low or keys[-1] >= high:
                stray, bound = (keys[0], low) if keys[0] <= low else (keys[-1], high)
                raise ProtocolError(
                    "REPO-11", f"{key_text(stray)} is on the wrong side of {key_text(bound)}"
                )
        elif layer is None and subtrees[0]:
            raise ProtocolError("REPO-15", "the root has a subtree but no entries")
        elif layer is not None and not subtrees[0]:
            raise ProtocolError("REPO-15", "a leaf has no entries")
        # Layers fall to zero and stop, which also bounds the depth and rules out cycles.
        if layer:
            for subtree, bound in zip(subtrees, (*keys, high), strict=True):
                if subtree:
                    below.append((subtree, layer - 1, low, bound))
                low = bound
        elif any(subtrees):
            raise ProtocolError("REPO-14", "a node in layer 0 has a subtree")
    except ProtocolError as problem:
        raise problem.within(f"tree node {Cid(link)}") from None
    return keys, values


def _misplaced(keys: list[bytes], layer: int) -> ProtocolError:
    layers = list(map(layer_of, keys))
    if min(layers) == max(layers) < layer:
        return ProtocolError(
            "REPO-14", f"its keys are of layer {layers[0]}, but its parent is in layer {layer + 1}"
        )
    key, own = next(pair for pair in zip(keys, layers, strict=True) if pair[1] != layer)
    return ProtocolError("REPO-12", f"{key_text(key)} belongs in layer {own}, not {layer}")
