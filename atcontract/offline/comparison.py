"""Comparing two exports, as before and after a migration."""

import marshal
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from atcontract.offline.export import File, open_export
from atcontract.protocol import cbor
from atcontract.protocol.blocks import Blocks
from atcontract.protocol.cid import Cid
from atcontract.protocol.commit import Commit, read_commit
from atcontract.protocol.contents import walk_in_parts
from atcontract.protocol.data_model import blob_references
from atcontract.protocol.errors import InputError, ProtocolError
from atcontract.protocol.limits import REREAD_BYTES
from atcontract.protocol.mst import Nodes
from atcontract.protocol.mst_node import key_text


class RecordChange(NamedTuple):
    """A path whose record differs. None means that the export has no record there."""

    path: str
    before: Cid | None
    after: Cid | None


class BlobChange(NamedTuple):
    """A blob that only one export refers to, and from where. Identical records count once."""

    cid: Cid
    paths: list[str]


@dataclass(frozen=True, slots=True)
class Comparison:
    """How the second of two exports differs from the first."""

    before: Commit
    after: Commit
    unchanged: int
    lost: list[RecordChange]
    gained: list[RecordChange]
    changed: list[RecordChange]
    blobs_lost: list[BlobChange]
    blobs_gained: list[BlobChange]

    @property
    def same(self) -> bool:
        """Both hold the same records. Revisions, signatures and block order may differ."""
        return not (self.lost or self.gained or self.changed)

    def to_json(self) -> dict[str, Any]:
        def commit(each: Commit) -> dict[str, str]:
            return {"did": each.did, "rev": each.rev, "commit": str(each.cid)}

        def records(changes: list[RecordChange]) -> list[dict[str, Any]]:
            return [
                {"path": path, "before": before and str(before), "after": after and str(after)}
                for path, before, after in changes
            ]

        def blobs(changes: list[BlobChange]) -> list[dict[str, Any]]:
            return [{"cid": str(cid), "paths": paths} for cid, paths in changes]

        return {
            "format": 1,
            "same": self.same,
            "before": commit(self.before),
            "after": commit(self.after),
            "records": {
                "unchanged": self.unchanged,
                "lost": records(self.lost),
                "gained": records(self.gained),
                "changed": records(self.changed),
            },
            "blobs": {"lost": blobs(self.blobs_lost), "gained": blobs(self.blobs_gained)},
        }


def compare_exports(before: File, after: File) -> Comparison:
    """The records and blob references that `after` lost, gained or changed.

    A file with a damaged block or tree, or a record missing, raises `InputError`. Records are not
    validated, so that one bad old record does not stop a migration from being checked.
    """
    old, new = _Export(before), _Export(after)
    # Nodes that both trees have need no comparing.
    remaining = {node.link: node.entries for node in old.nodes()}
    arrived: dict[bytes, bytes] = {}
    unchanged = 0
    for node in new.nodes():
        if remaining.pop(node.link, None):
            unchanged += node.size
        else:
            arrived.update(marshal.loads(node.entries))
    lost, changed = [], []
    for packed in remaining.values():
        for path, was in marshal.loads(packed):
            now = arrived.pop(path, None)
            if now == was:
                unchanged += 1
            elif now:
                changed.append(RecordChange(key_text(path), Cid(was), Cid(now)))
            else:
                lost.append(RecordChange(key_text(path), Cid(was), None))
    gained = [RecordChange(key_text(path), None, Cid(now)) for path, now in arrived.items()]
    for changes in (lost, gained, changed):
        changes.sort(key=lambda change: change.path)
    blobs = old.blobs_not_in(new), new.blobs_not_in(old)
    return Comparison(old.commit, new.commit, unchanged, lost, gained, changed, *blobs)


class _PackedNode(NamedTuple):
    link: bytes
    size: int
    # Its keys and values, marshalled: as objects they would take twice the memory.
    entries: bytes


class _BlobUse(NamedTuple):
    record: bytes
    path: bytes
    blobs: set[bytes]


class _Export:
    """One export. `commit` and `blobs` are known once `nodes` has been read to its end."""

    commit: Commit

    def __init__(self, file: File) -> None:
        self.file = file
        self.blobs: dict[bytes, list[bytes]] = {}

    def nodes(self) -> Iterator[_PackedNode]:
        counted: set[bytes] = set()
        try:
            with open_export(self.file) as (car, mapper):
                self.commit = read_commit(car)
                read = partial(_read_part, car.blocks, set())
                for nodes, uses in walk_in_parts(car.blocks, self.commit.data, read, mapper):
                    for record, path, blobs in uses:
                        for blob in () if record in counted else blobs:
                            self.blobs.setdefault(blob, []).append(path)
                        counted.add(record)
                    yield from map(_PackedNode._make, nodes)
        except ProtocolError as problem:
            raise InputError(f"cannot compare {self.file}: {problem} ({problem.rule})") from None

    def blobs_not_in(self, other: "_Export") -> list[BlobChange]:
        return [
            BlobChange(Cid(link), sorted(map(key_text, self.blobs[link])))
            for link in sorted(self.blobs.keys() - other.blobs.keys())
        ]


def _read_part(
    blocks: Blocks, large: set[bytes], nodes: Nodes
) -> tuple[list[tuple[bytes, int, bytes]], list[_BlobUse]]:
    """The fields of each `_PackedNode`, which pickle faster as plain tuples, and the blobs used.

    `large` has the large records that this process has already read.
    """
    packed, uses = [], []
    for node_link, keys, values in nodes:
        entries = list(zip(keys, values, strict=True))
        packed.append((node_link, len(entries), marshal.dumps(entries)))
        for path, link in entries:
            if link in large:
                continue
            if (block := blocks.find(link)) is None:
                raise ProtocolError("REPO-23", f"record {key_text(path)} is missing")
            if len(block) > REREAD_BYTES:
                large.add(link)
            if b"mimeType" in block:
                uses.append(_BlobUse(link, path, _blobs_in(path, block)))
    return packed, uses


def _blobs_in(path: bytes, block: bytes) -> set[bytes]:
    try:
        return {cid.binary for cid in blob_references(cbor.parse(block))}
    except ProtocolError as problem:
        raise problem.within(f"record {key_text(path)}") from None
