"""The content that a migration carries, and what of it did not arrive."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from atcontract.client.endpoints import LIST_BLOBS, LIST_RECORDS
from atcontract.client.forms import OPAQUE, batch_write
from atcontract.client.listing import read_listing
from atcontract.handwritten.kit.blobs import download
from atcontract.handwritten.kit.plc import Identity
from atcontract.handwritten.kit.reading import read_export
from atcontract.protocol.cid import Cid
from atcontract.protocol.data_model import cid_of, to_json
from atcontract.protocol.errors import ProtocolError
from atcontract.protocol.limits import LimitError
from atcontract.protocol.mst_node import layer_of
from atcontract.protocol.repo import build_repo
from atcontract.runner.dsl import Account, Context

# Enough for a tree of several nodes.
_NOTES = 20


@dataclass
class RepoContent:
    """The records of one collection, and their blobs."""

    collection: str
    # Values by record key, in the data model.
    records: dict[str, dict[str, Any]] = field(default_factory=dict)
    blobs: dict[str, bytes] = field(default_factory=dict)

    @classmethod
    def of_notes(cls, collection: str) -> "RepoContent":
        content = cls(collection)
        for number in range(_NOTES):
            # Two records with one value share a block, which an import must not take for one.
            content.add(f"note{number:02}", number=max(number, 1))
        # A layer depends on the collection's random name, so all could fall in one node.
        tall = (f"tall{n}" for n in count() if layer_of(f"{collection}/tall{n}".encode()))
        content.add(next(tall), number=_NOTES)
        return content

    def add(self, rkey: str, **fields: Any) -> None:
        self.records[rkey] = {"$type": self.collection, **fields}

    def new_blob(self) -> dict[str, Any]:
        data = f"atcontract {secrets.token_hex(8)}".encode()
        link = Cid.for_raw(data)
        self.blobs[str(link)] = data
        return {"$type": "blob", "ref": link, "mimeType": OPAQUE, "size": len(data)}

    def add_files(self) -> "RepoContent":
        """Three blobs: one in two records, and two deep inside one."""
        shared = self.new_blob()
        self.add("file1", file=shared)
        self.add("file2", file=shared)
        self.add("album", pages=[{"image": self.new_blob()}, {"more": [self.new_blob()]}])
        return self

    def export(self, identity: Identity, rev: str | None = None) -> bytes:
        by_path = {f"{self.collection}/{rkey}": value for rkey, value in self.records.items()}
        return build_repo(identity.did, by_path, identity.key, rev=rev)

    async def store(self, account: Account) -> None:
        for data in self.blobs.values():
            (await account.upload(data, OPAQUE)).require()
        writes = [
            batch_write("create", self.collection, rkey, to_json(value))
            for rkey, value in self.records.items()
        ]
        (await account.repo("applyWrites", writes=writes)).require()

    def difference(self, source: str, found: Mapping[str, object]) -> str | None:
        """How the CIDs that a source gives by record key differ from the records', if they do."""
        wanted = {rkey: str(cid_of(value)) for rkey, value in self.records.items()}
        wrong = {
            "lacks": wanted.keys() - found.keys(),
            "adds": found.keys() - wanted.keys(),
            "changes": {key for key in wanted.keys() & found.keys() if found[key] != wanted[key]},
        }
        parts = [f"{verb} {', '.join(sorted(keys))}" for verb, keys in wrong.items() if keys]
        return f"{source} {'; '.join(parts)}" if parts else None

    async def records_lost(self, account: Account, page: int = 100) -> str | None:
        """None if the export and the index both hold exactly these records."""
        server, did, prefix = account.server, account.did, f"{self.collection}/"
        try:
            tree = (await read_export(server, did)).tree.records
        except LimitError:
            raise
        except ProtocolError as problem:
            return f"getRepo breaks {problem.rule}: {problem}"
        found = {at[len(prefix) :]: str(cid) for at, cid in tree.items() if at.startswith(prefix)}
        if in_export := self.difference("getRepo", found):
            return in_export
        params = {"repo": did, "collection": self.collection, "limit": page}
        # Where one page can hold them all, it takes no more to see that they are there.
        for pages in (1, _NOTES) if page > len(self.records) else (_NOTES,):
            listing = await read_listing(server, LIST_RECORDS, params, "records", max_pages=pages)
            records = [record for record in listing.items if isinstance(record, dict)]
            listed = {str(each.get("uri")).rpartition("/")[2]: each.get("cid") for each in records}
            repeats = "listRecords repeats a record" if len(records) > len(listed) else None
            if not (wrong := self.difference("listRecords", listed) or repeats):
                break
        return wrong

    async def blobs_lost(self, ctx: Context, account: Account) -> str | None:
        """None if each blob is served as it was, and listed."""
        server, did = account.server, account.did
        for cid, data in self.blobs.items():
            (reply := await download(ctx, did, cid, server.origin)).require_server()
            if not reply.ok or reply.body != data:
                return f"getBlob gives {'other bytes' if reply.ok else reply.summary} for {cid}"
        for pages in (1, 3):
            listing = await read_listing(server, LIST_BLOBS, {"did": did}, "cids", max_pages=pages)
            if not (unlisted := sorted(cid for cid in self.blobs if cid not in listing.items)):
                return None
        return f"listBlobs lacks {', '.join(unlisted)}"
