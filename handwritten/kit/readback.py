"""Reads writes back through each endpoint that shows them, beside what was written."""

import asyncio
from collections.abc import Awaitable, Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from atcontract.client.endpoints import DESCRIBE_REPO, LIST_RECORDS
from atcontract.client.listing import read_listing
from atcontract.handwritten.kit import reading
from atcontract.handwritten.kit.reading import field_of
from atcontract.handwritten.kit.writer import Draft, Writer, result
from atcontract.protocol.data_model import from_json, to_json
from atcontract.protocol.errors import ProtocolError
from atcontract.protocol.mst import Tree
from atcontract.runner.dsl import BrokenPrerequisite, Context, Exchange, Skip, must, same

_NOTHING = "(absent)"
_PRUNED = "REPO-15"

READ_BACK = [
    must(
        "get",
        "getRecord shows what was written, and nothing where nothing is.",
        cites=["REPO-32", "REPO-33", "REPO-34"],
        kind="getRecord disagrees with the writes",
    ),
    must(
        "list",
        "listRecords shows exactly the records written, each with its URI, CID and value.",
        cites=["REPO-32", "SYN-10"],
        kind="listRecords disagrees with the writes",
    ),
    must(
        "describe",
        "describeRepo lists a collection exactly while it holds a record.",
        cites="REPO-38",
        kind="describeRepo disagrees with the writes",
    ),
    must(
        "proof",
        "The signed tree, as sync.getRecord shows it, holds what was written.",
        cites="SYNC-06",
        kind="the tree disagrees with the writes",
    ),
]
ANSWER = must(
    "answer",
    "A write's answer gives the record's URI, and the CID of its canonical encoding.",
    cites=["REPO-32", "SYN-10", "DATA-13"],
    kind="a write answers with the wrong URI or CID",
)


@dataclass(frozen=True)
class Reading:
    """What an answer shows, and what it should show after the writes."""

    expected: Any
    actual: Any
    on: Exchange

    @property
    def agrees(self) -> bool:
        return same(self.expected, self.actual)


def expect_agrees(ctx: Context, id: str, found: Reading, note: str) -> bool:
    """A finding shows the innermost place at which the two sides differ."""
    if not (found.agrees or found.on.ok or found.on.status == 101):
        return ctx.expect_ok(id, found.on, note=note)
    where, expected, actual = _narrowed([], found.expected, found.actual)
    note = f"{note}, at {'.'.join(where)}" if where else note
    return ctx.expect(id, actual, equals=expected, on=found.on, note=note)


def _narrowed(where: list[str], wanted: Any, found: Any) -> tuple[list[str], Any, Any]:
    pairs: Iterable[tuple[Any, Any, Any]] = ()
    if isinstance(wanted, dict) and isinstance(found, dict):
        pairs = ((k, wanted.get(k, _NOTHING), found.get(k, _NOTHING)) for k in wanted | found)
    elif isinstance(wanted, list) and isinstance(found, list) and len(wanted) == len(found):
        pairs = zip(range(len(wanted)), wanted, found, strict=True)
    for step, left, right in pairs:
        if not same(left, right):
            return _narrowed([*where, str(step)], left, right)
    return where, wanted, found


def _entry(cid: object, value: Any) -> dict[str, Any]:
    # The round trip takes off base64 padding, which is optional.
    with suppress(ProtocolError):
        value = to_json(from_json(value))
    return {"value": value, "cid": cid}


async def read_get(writer: Writer, path: str) -> Reading:
    reply = await reading.get_record(writer.account.server, writer.did, path)
    draft = writer.stored.get(path)
    expected = {"uri": path, **_entry(draft.cid, draft.record)} if draft else _NOTHING
    # getRecord alone may leave the CID out.
    found = _entry(reply.get("cid") or (draft and draft.cid), reply.get("value"))
    found["uri"] = writer.path_of(reply.get("uri"))
    return Reading(expected, found if reply.ok else _NOTHING, reply)


async def read_list(writer: Writer, collection: str, only: Collection[str] = ()) -> Reading:
    """The whole collection, or `only` some paths of it."""
    params = {"repo": writer.did, "collection": collection, "limit": 100}
    xrpc = writer.account.server
    page = await xrpc.query(LIST_RECORDS, params)
    items = page.get("records")
    if not page.ok or not isinstance(items, list):
        return Reading("a list of records", items, page)
    most = sum(draft.collection == collection for draft in writer.stored.values())
    if len(items) < most and page.get("cursor"):
        items = (await read_listing(xrpc, LIST_RECORDS, params, "records", max_pages=most)).items
    return compare_list(writer, collection, items, page, only)


def compare_list(
    writer: Writer, collection: str, items: list[Any], on: Exchange, only: Collection[str] = ()
) -> Reading:
    found: dict[str, Any] = {}
    for item in items:
        if (path := writer.path_of(field_of(item, "uri"))) in only or not only:
            entry = _entry(field_of(item, "cid"), field_of(item, "value"))
            found[path] = "listed more than once" if path in found else entry
    drafts = (writer.stored[path] for path in only or writer.stored)
    expected = {d.path: _entry(d.cid, d.record) for d in drafts if d.collection == collection}
    return Reading(expected, found, on)


async def read_description(writer: Writer) -> Reading:
    reply = await writer.account.server.query(DESCRIBE_REPO, {"repo": writer.did})
    names = reply.require().get("collections")
    if isinstance(names, list):
        names = sorted(name for name in names if name in writer.collections)
    return Reading(sorted(filter(writer.cids, writer.collections)), names, reply)


async def read_tree(writer: Writer, path: str) -> Reading:
    expected = writer.stored[path].cid if path in writer.stored else _NOTHING
    reply = await reading.fetch_proof(writer.account.server, writer.did, path)
    if reply.error == "RecordNotFound":
        return Reading(expected, _NOTHING, reply)
    try:
        found = str(reading.open_proof(reply.require().body, writer.did, path).cid or _NOTHING)
    except ProtocolError as problem:
        # Which write leaves a tree unpruned is chance, and the checks of trees report it.
        if problem.rule == _PRUNED:
            raise BrokenPrerequisite(f"needs a well-formed tree: {problem}") from None
        found = str(problem)
    return Reading(expected, found, reply)


async def export_of(writer: Writer) -> Exchange:
    """Skips if the account is the user's own, and large."""
    known = None if writer.account.created else list(writer.stored)[:1]
    return await reading.fetch_whole(writer.account.server, writer.did, known_paths=known)


def compare_export(writer: Writer, tree: Tree, on: Exchange) -> Reading:
    ours = {p: str(c) for p, c in tree.records.items() if p.partition("/")[0] in writer.collections}
    return Reading(writer.cids(), ours, on)


def expect_answer(
    ctx: Context, writer: Writer, draft: Draft, reply: Exchange, note: str, index: int = 0
) -> None:
    """Judge ANSWER. `index` is that of the draft's result, if the write was a batch."""
    path = writer.path_of(result(reply, "uri", index))
    expected = {"uri": f"{draft.collection}/{draft.rkey or path.rpartition('/')[2]}"}
    found = {"uri": path, "cid": result(reply, "cid", index)}
    expect_agrees(ctx, ANSWER.id, Reading(expected | {"cid": draft.cid}, found, reply), note)


async def expect_read_back(ctx: Context, writer: Writer, *paths: str, note: str) -> None:
    """Judge READ_BACK: every collection, and `paths` one by one."""

    async def expect(id: str, read: Awaitable[Reading]) -> None:
        with ctx.attempt(id):
            found = await read
            if not found.on.ok and not found.agrees:
                await ctx.need_endpoints(found.on.request.nsid or "")
            expect_agrees(ctx, id, found, note)

    await asyncio.gather(
        expect("describe", read_description(writer)),
        *(expect("list", read_list(writer, collection)) for collection in writer.collections),
        *(expect("get", read_get(writer, path)) for path in paths),
        *(expect("proof", read_tree(writer, path)) for path in paths),
    )


async def expect_state(ctx: Context, id: str, writer: Writer, *paths: str, note: str) -> None:
    """Judge `id` by the listing and the tree, which many servers store apart.

    An endpoint that cannot be read at all is another check's finding.
    """

    async def expect(read: Awaitable[Reading]) -> None:
        with ctx.attempt(id):
            found = await read
            if found.on.ok or found.on.error == "RecordNotFound":
                expect_agrees(ctx, id, found, note)

    await asyncio.gather(
        *(expect(read_list(writer, collection)) for collection in writer.collections),
        *(expect(read_tree(writer, path)) for path in paths),
    )


async def warm_caches(writer: Writer, draft: Draft) -> None:
    """Read a record before it changes, so that a cache which is never cleared shows."""
    with suppress(Skip):
        await asyncio.gather(read_get(writer, draft.path), read_list(writer, draft.collection))
        await asyncio.gather(read_tree(writer, draft.path), read_description(writer))
