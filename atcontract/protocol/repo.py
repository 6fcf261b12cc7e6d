"""Whole repositories in memory: verifying an export, and building a signed one."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from atcontract.protocol import cbor
from atcontract.protocol.car import read_car, write_car
from atcontract.protocol.cid import Cid
from atcontract.protocol.commit import Commit, read_commit, sign_commit
from atcontract.protocol.mst import Tree, verify_tree
from atcontract.protocol.mst_build import build_tree
from atcontract.protocol.records import verify_records
from atcontract.protocol.tid import next_tid

if TYPE_CHECKING:
    from atcontract.protocol.keys import PrivateKey, PublicKey


@dataclass(frozen=True, slots=True)
class Repo:
    """A verified repository, or the part of one that a proof or a diff holds."""

    commit: Commit
    tree: Tree
    blocks: Mapping[Cid, bytes]

    def record(self, path: str) -> dict[str, Any]:
        cid = self.tree.records[path]
        verify_records(self.blocks, {path: cid})
        return dict(cbor.parse(self.blocks[cid]))


def verify_repo(
    car_bytes: bytes,
    *,
    key: "PublicKey | None" = None,
    did: str | None = None,
    partial: bool = False,
) -> Repo:
    """Verify an export, or raise the first rule it breaks. The signature needs a `key`.

    A `partial` CAR, such as a proof or a diff, may lack nodes and records. It needs the commit.
    """
    car = read_car(car_bytes)
    commit = read_commit(car, did=did)
    if key:
        commit.verify_signature(key)
    tree = verify_tree(car.blocks, commit.data, partial=partial)
    verify_records(car.blocks, tree.records, partial=partial)
    return Repo(commit, tree, car.blocks)


def build_repo(
    did: str, records: Mapping[str, Any], key: "PrivateKey", *, rev: str | None = None
) -> bytes:
    """A signed export of records by path. A value that is `bytes` is stored as it is."""
    links, blocks = {}, {}
    for path, record in records.items():
        block = record if isinstance(record, bytes) else cbor.encode(record)
        links[path] = Cid.for_cbor(block)
        blocks[links[path]] = block
    data, nodes = build_tree(links)
    commit = sign_commit(did, data, rev or next_tid(), key)
    root = Cid.for_cbor(commit)
    return write_car([root], {root: commit, **dict(reversed(nodes.items())), **blocks})
