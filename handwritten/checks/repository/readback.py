"""Reading writes back through each surface that shows them, beside what the ledger holds."""

import asyncio
from collections.abc import Awaitable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from atcontract.client.endpoints import DESCRIBE_REPO, GET_PROOF, GET_RECORD, LIST_RECORDS
from atcontract.client.listing import read_listing
from atcontract.handwritten.checks.repository.ledger import Ledger, Write
from atcontract.handwritten.kit.reading import (
    fetch_export,
    fetch_proof,
    field_of,
    get_record,
    need_small,
    need_whole,
    open_proof,
)
from atcontract.protocol.errors import ProtocolError
from atcontract.protocol.mst import Tree
from atcontract.runner.dsl import Context, Exchange, Skip, must
from atcontract.runner.evidence import same

NO_RECORD = "no record"
_DIFFERENCES_SHOWN = 4

GOT = must(
    "get",
    "getRecord shows what was written, and nothing where nothing is.",
    cites=["REPO-32", "REPO-33", "REPO-34", "ACCT-06"],
    kind="getRecord disagrees with the writes",
)
LISTED = must(
    "list",
    "listRecords shows exactly the records written, each with its URI, CID and value.",
    cites=["REPO-32", "SYN-10"],
    kind="listRecords disagrees with the writes",
)
DESCRIBED = must(
    "describe",
    "describeRepo lists a collection exactly while it holds a record.",
    cites="REPO-38",
    kind="describeRepo disagrees with the writes",
)
PROVED = must(
    "proof",
    "The signed tree, as sync.getRecord shows it, holds what was written.",
    cites=["SYNC-06", "REPO-19"],
    kind="the tree disagrees with the writes",
)
READ_BACK = [GOT, LISTED, DESCRIBED, PROVED]
ANSWER = must(
    "answer",
    "A write's answer gives the record's URI, and the CID of its canonical encoding.",
    cites=["REPO-32", "REPO-19", "SYN-10", "DATA-13"],
    kind="a write answers with the wrong URI or CID",
)


@dataclass(frozen=True)
class Reading:
    # The id of the expectation that it bears on.
    surface: str
    expected: Any
    actual: Any
    on: Exchange

    @property
    def agrees(self) -> bool:
        return same(self.expected, self.actual)


def differences(
    surface: str, expected: Mapping[str, Any], actual: Mapping[str, Any], on: Exchange
) -> Reading:
    """Two sets of records, cut down to the first few paths where they differ."""
    paths = sorted(p for p in {*expected, *actual} if not same(expected.get(p), actual.get(p)))
    shown = paths[:_DIFFERENCES_SHOWN]
    wanted, found = ({p: side.get(p, NO_RECORD) for p in shown} for side in (expected, actual))
    return Reading(surface, wanted, found, on)


async def read_get(ledger: Ledger, path: str) -> Reading:
    reply = await get_record(ledger.account.server, ledger.account.did, path)
    cid = ledger.cids().get(path)
    # getRecord alone may leave the CID out.
    found = [ledger.path_of(reply.get("uri")), reply.get("cid") or cid, reply.get("value")]
    expected = [path, cid, ledger.records[path]] if cid else NO_RECORD
    return Reading("get", expected, found if reply.ok else NO_RECORD, reply)


async def read_list(ledger: Ledger, collection: str) -> Reading:
    xrpc = ledger.account.server
    params = {"repo": ledger.account.did, "collection": collection, "limit": 100}
    page = await xrpc.query(LIST_RECORDS, params)
    items, cids = page.get("records"), ledger.cids(collection)
    if not page.ok or not isinstance(items, list):
        return Reading("list", "a list of records", items, page)
    if len(items) < len(cids) and page.get("cursor"):
        items = (
            await read_listing(xrpc, LIST_RECORDS, params, "records", max_pages=len(cids))
        ).items
    return listed(ledger, collection, items, page)


def listed(ledger: Ledger, collection: str, items: Iterable[object], on: Exchange) -> Reading:
    found: dict[str, Any] = {}
    for item in items:
        path = ledger.path_of(field_of(item, "uri"))
        entry = [field_of(item, "cid"), field_of(item, "value")]
        found[path] = "listed more than once" if path in found else entry
    expected = {p: [cid, ledger.records[p]] for p, cid in ledger.cids(collection).items()}
    return differences("list", expected, found, on)


async def read_description(ledger: Ledger) -> Reading:
    reply = await ledger.account.server.query(DESCRIBE_REPO, {"repo": ledger.account.did})
    names = reply.require().get("collections")
    if isinstance(names, list):
        names = sorted(name for name in names if name in ledger.collections)
    return Reading("describe", sorted(filter(ledger.cids, ledger.collections)), names, reply)


async def read_tree(ledger: Ledger, path: str) -> Reading:
    did, expected = ledger.account.did, ledger.cids().get(path, NO_RECORD)
    reply = await fetch_proof(ledger.account.server, did, path)
    if reply.error == "RecordNotFound":
        return Reading("proof", expected, NO_RECORD, reply)
    try:
        found = str(open_proof(reply.require().body, did, path).cid or NO_RECORD)
    except ProtocolError as problem:
        found = str(problem)
    return Reading("proof", expected, found, reply)


async def export_of(ledger: Ledger) -> Exchange:
    """Skips if the account is the user's own, and large."""
    account = ledger.account
    if not account.created:
        await need_small(account.server, account.did, list(ledger.records)[:1])
    return need_whole((await fetch_export(account.server, account.did)).require())


def compare_export(ledger: Ledger, tree: Tree, on: Exchange) -> Reading:
    ours = {p: str(c) for p, c in tree.records.items() if p.partition("/")[0] in ledger.collections}
    return differences("export", ledger.cids(), ours, on)


def judge(ctx: Context, reading: Reading, note: str, id: str | None = None) -> None:
    id = id or reading.surface
    if reading.agrees or reading.on.ok or reading.on.status == 101:
        ctx.expect(id, reading.actual, equals=reading.expected, on=reading.on, note=note)
    else:
        ctx.expect_ok(id, reading.on, note=note)


async def judge_surface(
    ctx: Context, nsid: str, reading: Awaitable[Reading], note: str, id: str
) -> None:
    """Judge one reading, unless the server does not have that surface at all."""
    with ctx.attempt(id):
        result = await reading
        if not result.on.ok and not result.agrees:
            await ctx.need_endpoints(nsid)
        judge(ctx, result, note, id)


async def read_back(ctx: Context, ledger: Ledger, *paths: str, note: str) -> None:
    """Judge READ_BACK: every collection, and `paths` one by one."""
    await asyncio.gather(
        judge_surface(ctx, DESCRIBE_REPO, read_description(ledger), note, "describe"),
        *(
            judge_surface(ctx, LIST_RECORDS, read_list(ledger, c), note, "list")
            for c in ledger.collections
        ),
        *(judge_surface(ctx, GET_RECORD, read_get(ledger, path), note, "get") for path in paths),
        *(judge_surface(ctx, GET_PROOF, read_tree(ledger, path), note, "proof") for path in paths),
    )


async def warm_caches(ledger: Ledger, path: str) -> None:
    """Read a record before it changes, so that a cache which is never cleared shows."""
    collection = path.partition("/")[0]
    with suppress(Skip):
        await asyncio.gather(read_get(ledger, path), read_list(ledger, collection))
        await asyncio.gather(read_tree(ledger, path), read_description(ledger))


async def expect_state(ctx: Context, id: str, ledger: Ledger, *paths: str, note: str) -> None:
    """Judge `id` by the listing and the tree, which many servers store apart.

    A surface that cannot be read at all is another check's finding.
    """

    async def look(reading: Awaitable[Reading]) -> None:
        with ctx.attempt(id):
            result = await reading
            if result.on.ok or result.on.error == "RecordNotFound":
                judge(ctx, result, note, id)

    await asyncio.gather(
        *(look(read_list(ledger, collection)) for collection in ledger.collections),
        *(look(read_tree(ledger, path)) for path in paths),
    )


def judge_answer(
    ctx: Context, ledger: Ledger, write: Write, result: object, on: Exchange, note: str
) -> str:
    """Judge ANSWER, and return the path that the answer names."""
    path = ledger.path_of(field_of(result, "uri"))
    expected = f"{write.collection}/{write.rkey or path.rpartition('/')[2]}"
    found = [path, field_of(result, "cid")]
    ctx.expect("answer", found, equals=[expected, str(write.cid)], on=on, note=note)
    return expected
