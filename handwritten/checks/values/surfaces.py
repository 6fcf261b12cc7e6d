"""Reads records back, and compares them with what was written."""

from collections.abc import Iterable, Mapping
from typing import Any

from atcontract.client.endpoints import LIST_RECORDS
from atcontract.client.listing import read_listing
from atcontract.handwritten.checks.values.writer import Draft, Writer
from atcontract.handwritten.kit.reading import get_record
from atcontract.protocol.data_model import from_json, to_json
from atcontract.protocol.errors import ProtocolError
from atcontract.runner.dsl import Context, Exchange
from atcontract.runner.evidence import same


async def readable(writer: Writer) -> None:
    """Insist that a plain record can be written and read, before blaming an unusual one."""
    plain = writer.draft()
    await writer.create(plain)
    (await get_record(writer.ctx.xrpc, writer.account.did, plain.path)).require()


async def expect_got(ctx: Context, id: str, did: str, cases: Mapping[str, Draft]) -> None:
    for case, draft in cases.items():
        reply = await get_record(ctx.xrpc, did, draft.path)
        if ctx.expect_ok(id, reply, note=f"{case}, from getRecord"):
            _compare(ctx, id, draft, reply.json, reply, f"{case}, from getRecord")


async def expect_listed(ctx: Context, id: str, did: str, cases: Mapping[str, Draft]) -> None:
    for collection in dict.fromkeys(draft.collection for draft in cases.values()):
        params = {"repo": did, "collection": collection, "limit": 100}
        nsid = LIST_RECORDS
        listing = await read_listing(ctx.xrpc, nsid, params, "records", max_pages=10)
        rows = (row for row in listing.items if isinstance(row, dict))
        by_rkey = {str(row.get("uri")).rpartition("/")[2]: row for row in rows}
        for case, draft in cases.items():
            if draft.collection == collection and (listing.ended or draft.rkey in by_rkey):
                row, note = by_rkey.get(draft.rkey), f"{case}, from listRecords"
                _compare(ctx, id, draft, row, listing.pages[0], note)


def _compare(ctx: Context, id: str, draft: Draft, shown: Any, reply: Exchange, note: str) -> None:
    shown = shown if isinstance(shown, dict) else {}
    # A URI may name the account by its handle.
    path = str(shown.get("uri")).split("/", 3)[3:]
    if not ctx.expect(id, "".join(path) or None, equals=draft.path, on=reply, note=note):
        return
    where, sent, found = _narrowed("value", _normal(draft.record), _normal(shown.get("value")))
    if ctx.expect(id, found, equals=sent, on=reply, note=f"{note}, at {where}"):
        ctx.expect(id, shown.get("cid", draft.cid), equals=draft.cid, on=reply, note=note)


def _normal(value: Any) -> Any:
    """With base64 padding, which is optional, taken off."""
    try:
        return to_json(from_json(value))
    except ProtocolError:
        return value


def _narrowed(where: str, sent: Any, found: Any) -> tuple[str, Any, Any]:
    """The innermost place at which two values differ, and what each has there."""
    steps: Iterable[Any] = ()
    if isinstance(sent, dict) and isinstance(found, dict) and sent.keys() == found.keys():
        steps = sent
    elif isinstance(sent, list) and isinstance(found, list) and len(sent) == len(found):
        steps = range(len(sent))
    for step in steps:
        if not same(sent[step], found[step]):
            return _narrowed(f"{where}.{step}", sent[step], found[step])
    return where, sent, found
