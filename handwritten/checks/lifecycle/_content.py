"""The content that a migration carries, and judging whether all of it arrived."""

import secrets
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from atcontract.client.endpoints import LIST_BLOBS, LIST_RECORDS
from atcontract.client.forms import OPAQUE, batch_write
from atcontract.client.listing import read_listing
from atcontract.handwritten.kit.blobs import download
from atcontract.handwritten.kit.plc import Identity
from atcontract.handwritten.kit.preferences import get_preferences
from atcontract.handwritten.kit.reading import read_export
from atcontract.protocol.cid import Cid
from atcontract.protocol.data_model import cid_of, to_json
from atcontract.protocol.mst_node import layer_of
from atcontract.protocol.repo import build_repo
from atcontract.runner.dsl import Account, Context, Exchange

# Enough for a tree of several nodes, and for two full pages and a short one.
_NOTES, _PAGE = 20, 9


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

    @property
    def cids(self) -> dict[str, str]:
        return {rkey: str(cid_of(value)) for rkey, value in self.records.items()}

    async def store(self, account: Account) -> None:
        for data in self.blobs.values():
            (await account.upload(data, OPAQUE)).require()
        writes = [
            batch_write("create", self.collection, rkey, to_json(value))
            for rkey, value in self.records.items()
        ]
        (await account.repo("applyWrites", writes=writes)).require()


def _expect_same(
    ctx: Context, id: str, found: dict[str, Any], wanted: dict[str, str], note: str
) -> None:
    wrong = {
        "lacks": wanted.keys() - found.keys(),
        "adds": found.keys() - wanted.keys(),
        "changes": {key for key in wanted.keys() & found.keys() if found[key] != wanted[key]},
    }
    actual = "; ".join(f"{verb} {', '.join(sorted(keys))}" for verb, keys in wrong.items() if keys)
    ctx.judge(id, not actual, expected=f"the {len(wanted)} records", actual=actual, note=note)


def expect_in_tree(
    ctx: Context, id: str, tree: dict[str, Cid], content: RepoContent, note: str
) -> None:
    prefix = f"{content.collection}/"
    found = {path[len(prefix) :]: str(cid) for path, cid in tree.items() if path.startswith(prefix)}
    _expect_same(ctx, id, found, content.cids, note)


async def expect_records(ctx: Context, id: str, account: Account, content: RepoContent) -> None:
    """The export and the index both hold exactly these records."""
    with ctx.verifying(id):
        repo = await read_export(account.server, account.did)
    expect_in_tree(ctx, id, repo.tree.records, content, "getRepo")
    params = {"repo": account.did, "collection": content.collection, "limit": _PAGE}
    listing = await read_listing(account.server, LIST_RECORDS, params, "records", max_pages=_NOTES)
    records = [record for record in listing.items if isinstance(record, dict)]
    found = {str(record.get("uri")).rpartition("/")[2]: record.get("cid") for record in records}
    _expect_same(ctx, id, found, content.cids, "listRecords, page by page")
    ctx.expect(id, len(records), equals=len(found), note="listRecords lists each record once")


async def expect_blobs(ctx: Context, id: str, account: Account, content: RepoContent) -> None:
    server, did = account.server, account.did
    for cid, data in content.blobs.items():
        reply = await download(ctx, did, cid, server.origin)
        if ctx.expect_ok(id, reply):
            ctx.expect(id, reply.body, equals=data)
    listing = await read_listing(server, LIST_BLOBS, {"did": did}, "cids", max_pages=3)
    unlisted = sorted(cid for cid in content.blobs if cid not in listing.items)
    actual = f"lacks {', '.join(unlisted)}"
    ctx.judge(id, not unlisted, expected="every blob", actual=actual, note="listBlobs")


async def expect_preferences(
    ctx: Context, account: Account, preference: dict[str, Any], *early: Exchange
) -> None:
    """On an account that is now active. `early` are the calls made before its activation."""
    with ctx.attempt("preferences-kept"):
        # This skips a server that keeps no preferences, whatever the account's status.
        stored = await get_preferences(account)
        if all(ctx.expect_ok("preferences-kept", each, note="before activation") for each in early):
            ctx.expect("preferences-kept", stored, contains=preference)
