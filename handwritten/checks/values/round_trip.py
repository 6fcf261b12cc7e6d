"""Valid data comes back as it was written, under the CID that we work out ourselves."""

from collections.abc import Mapping
from itertools import product
from typing import Any

from atcontract.handwritten.kit.cases import CREATING, METHODS, Cases, CaseWriter, case_check
from atcontract.handwritten.kit.reading import fetch_export, fetch_proof, open_proof
from atcontract.handwritten.kit.stream import stream
from atcontract.handwritten.kit.writer import Draft, Method, result
from atcontract.protocol.car import read_car
from atcontract.protocol.cid import Cid
from atcontract.protocol.data_model import to_json
from atcontract.runner.dsl import Context, Exchange, Skip, must, should

LINK = to_json(Cid.for_cbor(b"\xa0"))
RAW_LINK = to_json(Cid.for_raw(b"never uploaded"))
_RULES = ("DATA-05", "DATA-06", "DATA-07", "DATA-15")
# Where CBOR moves to a longer form of a number or a length.
_EDGES = (23, 24, 255, 256, 65535, 65536, 2**31 - 1, 2**31, 2**32 - 1, 2**32, 2**53 - 2)


def _nested(depth: int) -> Any:
    return [{"in": _nested(depth - 2)}] if depth else [LINK, {"$bytes": "AQ"}]


def _values() -> dict[str, Any]:
    return {
        "null": None,
        "false and empty values": {"false": False, "zero": 0, "text": "", "list": [], "map": {}},
        "nulls in an array": [None, [None], {"null": None}, 1, None],
        "a mixed array": [True, 1, "1", [[], [2, 1, 2]], {}],
        "integers": [1, *_EDGES, 2**53 - 1],
        "negative integers": [-1, *(-1 - edge for edge in _EDGES)],
        "text beyond ASCII": ["ñ", "日本語", "עברית", "🦋", "\U0010ffff", "\ufffd"],
        "text that normalisation would change": ["e\u0301", "\u00e9", "\u212b", "\ufb01"],
        "text with escapes": [" padded ", "a\r\nb\tc", '"\\/', "<b>&amp;", "\u2028", "\x01\x7f"],
        "text that looks like another type": ["1", "1.5", "true", "null", LINK["$link"], "AQ=="],
        "datetimes": ["2024-02-29T12:00:00.120000Z", "2024-02-29T12:00:00+05:30"],
        "lengths": [["x" * length, [0] * length] for length in _EDGES[:4]],
        "keys that sort by length first": dict.fromkeys(["b", "aa", "a", "B", "10", "9"], 1),
        "keys that sort by UTF-8": dict.fromkeys(["zz", "é", "zzz", "\uffffa", "🦋", "zzzz"], 1),
        "keys with punctuation": dict.fromkeys(["a.b", "a b", "a/b", "a$", "k" * 24], 1),
        "a wide map": {f"k{number}": number for number in range(30)},
        "links": {"record": LINK, "raw": RAW_LINK, "listed": [LINK, LINK]},
        "a map that is a link only in DAG-JSON": {"/": LINK["$link"]},
        "maps that only resemble blobs, links or bytes": [
            {"name": "a.txt", "mimeType": "text/plain", "size": 3},
            {"ref": RAW_LINK, "size": 3},
            {"cid": LINK["$link"], "type": "blob"},
            {"link": LINK["$link"], "bytes": "AQ"},
        ],
        "bytes": [to_json(bytes(range(256 - length, 256))) for length in (1, 2, 3, 24, 256)],
        "bytes that are also text": to_json(b"plain text"),
        "padded bytes": [{"$bytes": "+/8="}, {"$bytes": "/w=="}],
        "an inner $type": {"$type": "com.example.atcontract.defs#inner", "link": LINK},
        "deep nesting": _nested(12),
    }


@case_check(
    "data.round-trip.values",
    rationale="Records are addressed by hash, so any change on the way in or out breaks references "
    "to them, and a mistyped value stops consumers from decoding them.",
    expectations=[
        must("accepted", "A record may hold each kind of value.", cites=[*_RULES, "DATA-08"]),
        must("cid", "A write gives the CID of the record's canonical CBOR.", cites=_RULES),
        must("get-record", "getRecord returns the values that were written.", cites=_RULES),
        must("list-records", "listRecords returns the values that were written.", cites=_RULES),
        must("proof", "A proof holds the record's canonical CBOR.", cites=_RULES),
        must("export", "An export holds each record's canonical CBOR.", cites=_RULES),
        must("firehose", "The firehose carries the record's canonical CBOR.", cites=_RULES),
    ],
)
async def values(ctx: Context) -> None:
    """Every kind of value survives each write method and each way of reading."""
    firehose = None
    with ctx.attempt("firehose"):
        firehose = await ctx.use(stream)
    alice = await ctx.account("alice")
    feed = firehose and firehose.follow(alice.did)
    writer = CaseWriter(ctx, alice)
    start = await alice.write(collection=writer.collection)
    samples = _values()
    drafts = {case: writer.draft({"value": value}) for case, value in samples.items()}
    drafts["64 KiB of text"] = writer.draft({"value": "é" * 100 + "x" * (2**16 - 200)})
    singly = await writer.expect_all_accepted("accepted", drafts, unchanged="cid")
    together = [value for case, value in samples.items() if case in singly]
    by_method: dict[str, Draft] = {}
    for method in METHODS:
        draft = writer.draft({"method": method.name, "values": together})
        with ctx.attempt("accepted"):
            draft = await writer.placed(method, draft)
            if reply := await writer.expect_accepted("accepted", method, "all the values", draft):
                case = writer.describe("all the values", method)
                writer.expect_cid("cid", reply, case, draft)
                # Methods that replace a record share one key, so each is read at once.
                await writer.expect_got("get-record", {case: draft})
                by_method = {name: d for name, d in by_method.items() if d.rkey != draft.rkey}
                by_method[case] = draft
    if not by_method:
        return
    stored = {**singly, **by_method}
    case, last = by_method.popitem()

    async def proof() -> None:
        reply = await fetch_proof(ctx.xrpc, alice.did, last.path)
        if not reply.ok:
            (await fetch_proof(ctx.xrpc, alice.did, start.path)).require()
            ctx.expect_ok("proof", reply, note=case)
        body = reply.require().body
        if _expect_blocks(ctx, "proof", read_car(body).blocks, {case: last}):
            proven = open_proof(body, alice.did, last.path).cid
            ctx.expect("proof", proven and str(proven), equals=last.cid, note=case)

    async def export() -> None:
        reply = (await fetch_export(ctx.xrpc, alice.did, since=start.rev)).require()
        if reply.truncated:
            raise Skip("needs a smaller repository, or getRepo to honour since")
        _expect_blocks(ctx, "export", read_car(reply.body).blocks, stored)

    await ctx.gather(writer.expect_listed("list-records", stored), proof(), export())
    events = await feed.drain(alice) if feed else []
    latest = {path: event for event in events for path in event.paths}
    for case, draft in stored.items():
        # Whether each write is announced at all is for the firehose's own checks.
        if (event := latest.get(draft.path)) and not event.payload.get("tooBig"):
            _expect_blocks(ctx, "firehose", event.car.blocks, {case: draft}, event.handshake)


def _expect_blocks(
    ctx: Context,
    id: str,
    blocks: Mapping[Cid, bytes],
    cases: Cases,
    on: Exchange | None = None,
) -> bool:
    """Blocks have been checked against their hashes, so the right CID means the right bytes."""
    missing = [case for case, draft in cases.items() if draft.link not in blocks]
    return ctx.judge(
        id,
        not missing,
        expected="the canonical CBOR of each record that was written",
        actual=f"no such block for: {'; '.join(missing)}",
        on=on,
    )


@case_check(
    "data.round-trip.edges",
    rationale="Languages and databases each have values that they treat specially, and a server "
    "that leans on them changes or loses data without a word.",
    expectations=[
        should("dollar-field", "An unknown field that starts with $ is no fault.", cites="DATA-04"),
        should("accepted", "A record with unusual but valid values is accepted.", cites="DATA-15"),
        must("unchanged", "An unusual value that is accepted is not altered.", cites="DATA-15"),
        must("byte-order-mark", "Text keeps a leading U+FEFF.", cites="DATA-15"),
        must("wide-integer", "An integer over 53 bits is refused or kept exact.", cites="DATA-15"),
        must(
            "whole-number", "The number 123.0 is refused or stored as an integer.", cites="DATA-02"
        ),
    ],
)
async def edges(ctx: Context) -> None:
    """Values that trip up common runtimes are kept exactly, or refused."""
    alice = await ctx.account("alice")
    writer = CaseWriter(ctx, alice)
    await writer.need_readable()
    # To ignore such a field may mean to drop it, so only acceptance is judged.
    dollars = writer.draft({"$future": 1, "value": {"$future": {"a": 1}}})
    await writer.expect_accepted("dollar-field", Method.CREATE, "$future", dollars)

    unusual = {
        "NUL in text": "a\0b",
        "no bytes": {"$bytes": ""},
        "keys that JavaScript objects inherit": {"constructor": 1, "toString": 2, "toJSON": 3},
    }
    drafts = {case: writer.draft({"value": value}) for case, value in unusual.items()}
    accepted = await writer.expect_each_method_accepts("accepted", drafts, "unchanged")
    await writer.expect_listed("unchanged", accepted)
    marked = {"text that starts with U+FEFF": writer.draft({"value": "\ufeffmarked"})}
    accepted = await writer.expect_all_accepted("accepted", marked, unchanged="byte-order-mark")
    await writer.expect_got("byte-order-mark", accepted)

    numbers = [("wide-integer", 2**53 + 1), ("wide-integer", -(2**63)), ("whole-number", 123.0)]
    for (id, number), method in product(numbers, CREATING):
        draft, note = writer.draft({"value": number}), writer.describe(str(number), method)
        reply = await writer.write(method, draft)
        exact = not reply.ok or result(reply, "cid") in (draft.cid, None)
        expected, actual = f"a refusal, or the CID {draft.cid}", str(result(reply, "cid"))
        if ctx.judge(id, exact, expected=expected, actual=actual, note=note) and reply.ok:
            await writer.expect_got(id, {note: draft})
