"""Comparing two exports, as before and after a migration."""

from contextlib import ExitStack
from dataclasses import dataclass, field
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
from atcontract.protocol.mst_node import decode_node, key_text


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
    with ExitStack() as files:
        old, new = _Export(before, files), _Export(after, files)
        was, now = old.entries_not_in(new), new.entries_not_in(old)
    changes = [
        RecordChange(key_text(path), *(Cid(e[path]) if path in e else None for e in (was, now)))
        for path in sorted({path for path, _ in was.items() ^ now.items()})
    ]
    lost = [change for change in changes if not change.after]
    gained = [change for change in changes if not change.before]
    changed = [change for change in changes if change.before and change.after]
    unchanged = old.records - len(lost) - len(changed)
    blobs = old.blobs_not_in(new), new.blobs_not_in(old)
    return Comparison(old.commit, new.commit, unchanged, lost, gained, changed, *blobs)


@dataclass
class _Summary:
    """What a comparison keeps of a tree, or of a part of one."""

    records: int = 0
    nodes: set[bytes] = field(default_factory=set)
    blobs: dict[bytes, dict[bytes, bytes]] = field(default_factory=dict)
    """For each blob, the records that refer to it, with a path of each."""


class _Export(_Summary):
    """An export, which stays open until `files` closes."""

    def __init__(self, file: File, files: ExitStack) -> None:
        super().__init__()
        try:
            car, mapper = files.enter_context(open_export(file))
            self.blocks, self.commit = car.blocks, read_commit(car)
            read = partial(_read_part, car.blocks, set())
            for part in walk_in_parts(car.blocks, self.commit.data, read, mapper):
                self.records += part.records
                self.nodes |= part.nodes
                for blob, users in part.blobs.items():
                    for record, path in users.items():
                        self.blobs.setdefault(blob, {}).setdefault(record, path)
        except ProtocolError as problem:
            raise InputError(f"cannot compare {file}: {problem} ({problem.rule})") from None

    def entries_not_in(self, other: "_Export") -> dict[bytes, bytes]:
        """Keys and values, apart from those in nodes that both trees have."""
        nodes = (decode_node(self.blocks[Cid(link)]) for link in self.nodes - other.nodes)
        return {k: v for keys, values, _ in nodes for k, v in zip(keys, values, strict=True)}

    def blobs_not_in(self, other: "_Export") -> list[BlobChange]:
        return [
            BlobChange(Cid(link), sorted(map(key_text, self.blobs[link].values())))
            for link in sorted(self.blobs.keys() - other.blobs.keys())
        ]


def _read_part(blocks: Blocks, large: set[bytes], nodes: Nodes) -> _Summary:
    """`large` has the large records that this process has already read."""
    part = _Summary()
    for node_link, keys, values in nodes:
        part.records += len(keys)
        part.nodes.add(node_link)
        for path, link in zip(keys, values, strict=True):
            if link in large:
                continue
            if (block := blocks.find(link)) is None:
                raise ProtocolError("REPO-23", f"record {key_text(path)} is missing")
            if len(block) > REREAD_BYTES:
                large.add(link)
            try:
                for blob in blob_references(cbor.parse(block)) if b"mimeType" in block else ():
                    part.blobs.setdefault(blob.binary, {}).setdefault(link, path)
            except ProtocolError as problem:
                raise problem.within(f"record {key_text(path)}") from None
    return part
