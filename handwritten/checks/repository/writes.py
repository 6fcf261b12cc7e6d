"""createRecord, putRecord and deleteRecord, each read back through every surface."""

import asyncio
from contextlib import suppress

from atcontract.client.endpoints import (
    APPLY_WRITES,
    CREATE_RECORD,
    DELETE_RECORD,
    LIST_RECORDS,
    PUT_RECORD,
)
from atcontract.handwritten.checks.repository import repo_check
from atcontract.handwritten.checks.repository.integrity import fetch_blocks, holds_block
from atcontract.handwritten.kit.cases import CaseWriter
from atcontract.handwritten.kit.known_lexicons import CREATED_AT, LIKE, POST, REPOST
from atcontract.handwritten.kit.readback import (
    ANSWER,
    READ_BACK,
    expect_answer,
    expect_read_back,
    expect_state,
    warm_caches,
)
from atcontract.handwritten.kit.reading import get_record
from atcontract.handwritten.kit.writer import Draft, Method, open_writer
from atcontract.protocol.cid import Cid
from atcontract.protocol.errors import ProtocolError
from atcontract.protocol.syntax import is_tid
from atcontract.protocol.tid import next_tid
from atcontract.runner.dsl import Context, Needs, must, should

GENERATED_KEYS = [
    should(
        "key-syntax",
        "A key that the server chooses is a TID.",
        cites=["SYN-08", "SYN-11"],
        kind="bad TID",
    ),
    should("keys-rise", "Each key that the server chooses is above the last.", cites="SYN-09"),
]


def expect_generated_keys(ctx: Context, uris: list[object]) -> None:
    keys = [str(uri).rpartition("/")[2] for uri in uris]
    for key in keys:
        ctx.expect("key-syntax", key, satisfies=(is_tid, "a TID"))
    if keys[1:]:
        ctx.expect("keys-rise", keys, equals=sorted(set(keys)))


def _is_blessed(cid: str) -> bool:
    with suppress(ProtocolError):
        return Cid.parse(cid).is_blessed_cbor
    return False


@repo_check(
    "repo.create.stored",
    rationale="Apps link to a new record by the URI and CID in the answer, and read it at once.",
    expectations=[
        must("accepted", "createRecord works with a key and without.", cites="REPO-32"),
        ANSWER,
        should("cid-format", "A new record's CID is of DAG-CBOR and SHA-256.", cites="REPO-19"),
        *GENERATED_KEYS,
        *READ_BACK,
    ],
    requires=Needs(accounts=["alice"], endpoints=[CREATE_RECORD]),
)
async def create_stored(ctx: Context) -> None:
    """A created record is there, under the key that was given or chosen."""
    writer = await open_writer(ctx)
    named, unnamed = writer.plan("create", "given"), writer.plan("create", None)
    uris = []
    # The same record twice is still two records.
    for write in (named, *[unnamed] * (3 if writer.account.disposable else 1)):
        note = "with a key" if write.rkey else "without a key"
        reply = await writer.send(CREATE_RECORD, write)
        if not ctx.expect_ok("accepted", reply, note=note):
            return
        expect_answer(ctx, writer, write, reply, note)
        ctx.expect("cid-format", reply.get("cid"), satisfies=(_is_blessed, "such a CID"), on=reply)
        uris.append(reply.get("uri"))
    expect_generated_keys(ctx, uris[1:])
    await expect_read_back(ctx, writer, [*writer.stored][-1], note="after createRecord")


@repo_check(
    "repo.create.occupied-key",
    authority="lexicon",
    rationale="Apps create a fixed key to claim it. An overwrite silently loses the first record.",
    expectations=[
        should(
            "refused",
            "A create makes a new record, so it fails where one exists.",
            cites=[f"lexicon:{CREATE_RECORD}#main", f"lexicon:{APPLY_WRITES}#create"],
        ),
        should(
            "client-error",
            "A create on an occupied key gets a 4xx.",
            cites=f"lexicon:{CREATE_RECORD}#main",
        ),
        must("kept", "A refused create leaves the first record alone.", cites="REPO-32"),
    ],
    requires=Needs(accounts=["alice"], kind="disposable", endpoints=[CREATE_RECORD]),
)
async def occupied_key(ctx: Context) -> None:
    """A create does not replace a record."""
    writer = await open_writer(ctx)
    for method in (Method.CREATE, Method.BATCH_CREATE):
        note = str(method)
        control = await writer.send(method.nsid, first := writer.plan("create", method.name))
        if not control.ok:
            continue
        again = await writer.send(method.nsid, writer.plan("create", method.name))
        if ctx.expect_refused("refused", again, control=control, status=range(400, 600), note=note):
            ctx.expect("client-error", again.status, at_least=400, below=500, on=again, note=note)
            await expect_state(ctx, "kept", writer, first.path, note=note)


@repo_check(
    "repo.put.upsert",
    rationale="Profiles and settings are saved with putRecord, the first time and ever after.",
    expectations=[
        must("creates", "putRecord creates a record that is absent.", cites="REPO-33"),
        must("replaces", "putRecord replaces a record that is present.", cites="REPO-33"),
        must("repeats", "Putting the same value again succeeds.", cites="REPO-33"),
        must(
            "version",
            "getRecord with the CID of an earlier version does not return the later one.",
            cites="lexicon:com.atproto.repo.getRecord#main",
        ),
        ANSWER,
        *READ_BACK,
    ],
    requires=Needs(accounts=["alice"], endpoints=[PUT_RECORD]),
)
async def put_upsert(ctx: Context) -> None:
    """putRecord creates or replaces, as the key requires."""
    writer = await open_writer(ctx)
    first, second = writer.plan("create", "self"), writer.plan("update", "self")
    for id, write, note in (
        ("creates", first, "putRecord on an empty key"),
        ("replaces", second, "putRecord over a record"),
        ("repeats", second, "putRecord of an unchanged record"),
    ):
        reply = await writer.send(PUT_RECORD, write)
        if ctx.expect_ok(id, reply, note=note):
            expect_answer(ctx, writer, write, reply, note)
        elif id == "creates":
            await writer.prepare(first)
        if id == "repeats":
            await expect_state(ctx, id, writer, note=f"after {note}")
        else:
            await expect_read_back(ctx, writer, write.path, note=f"after {note}")
    if writer.stored[first.path] == second:
        earlier = await get_record(ctx.xrpc, writer.did, first.path, first.cid)
        ctx.expect("version", earlier.get("value"), differs_from=second.record)


@repo_check(
    "repo.delete.gone",
    rationale="People delete what they regret publishing, and apps retry a delete that timed out.",
    expectations=[
        must("accepted", "deleteRecord succeeds on a record.", cites="REPO-34"),
        must("idempotent", "deleteRecord succeeds where there is no record.", cites="REPO-34"),
        should("withdrawn", "A deleted record cannot be had by its CID.", cites="ACCT-06"),
        should("no-trace", "A deleted record answers like one that never was.", cites="ACCT-07"),
        must("reusable", "The key and value of a deleted record can be reused.", cites="REPO-32"),
        *READ_BACK,
    ],
    requires=Needs(accounts=["alice"], endpoints=[DELETE_RECORD]),
)
async def delete_gone(ctx: Context) -> None:
    """A deleted record is gone, and takes nothing else with it."""
    writer = await open_writer(ctx, "other")
    did, other = writer.did, writer.collections[1]
    first, last = writer.plan("create", "first"), writer.plan("create", "last", other)
    # One shares its block with a deleted record, and the other its key.
    others = [writer.copy(first, "copy"), writer.plan("create", "last")]
    others = others if writer.account.disposable else []
    await writer.prepare(first, last, *others)
    await warm_caches(writer, last)
    for write in (first, last):
        ctx.expect_ok("accepted", await writer.send_valid(DELETE_RECORD, write.deletion))
    if last.path in writer.stored:
        return
    for rkey, note in (("first", "already deleted"), ("never", "never written")):
        reply = await writer.send(DELETE_RECORD, writer.plan("delete", rkey))
        ctx.expect_ok("idempotent", reply, note=note)
    paths = [draft.path for draft in (first, last, *others[:1])]
    await expect_read_back(ctx, writer, *paths, note="after deleteRecord")

    deleted, never, by_cid, blocks = await asyncio.gather(
        get_record(ctx.xrpc, did, last.path),
        get_record(ctx.xrpc, did, f"{other}/never"),
        get_record(ctx.xrpc, did, last.path, last.cid),
        fetch_blocks(ctx, did, [last.cid]),
    )
    if not deleted.ok:
        ctx.expect("no-trace", deleted.outcome, equals=never.outcome, on=deleted)
        ctx.expect("withdrawn", by_cid.get("value"), equals=None, on=by_cid)
        with ctx.attempt():
            served = holds_block(blocks, last.link)
            ctx.judge("withdrawn", not served, expected="no block", actual="its block", on=blocks)
        if ctx.expect_ok("reusable", await writer.send(CREATE_RECORD, last)):
            await expect_state(ctx, "reusable", writer, last.path, note="created again")


@repo_check(
    "repo.list.while-deleting",
    rationale="Clean-up tools delete each page before they ask for the next.",
    expectations=[
        should(
            "resumes",
            "A cursor still leads to the next records once its own page is deleted.",
            cites="XRPC-12",
        )
    ],
    requires=Needs(accounts=["alice"], kind="disposable", endpoints=[LIST_RECORDS]),
)
async def list_while_deleting(ctx: Context) -> None:
    """A cursor outlives the records before it."""
    writer = await open_writer(ctx)
    await writer.prepare(*(writer.plan("create", rkey) for rkey in "abcde"))
    params = {"repo": writer.did, "collection": writer.collection, "limit": 2}
    first = await ctx.xrpc.query(LIST_RECORDS, params)
    params["cursor"] = first.need(str, "cursor")
    before = await ctx.xrpc.query(LIST_RECORDS, params)
    seen = [first.need(str, "records", i, "uri") for i in range(len(first.need(list, "records")))]
    await writer.prepare(*(writer.plan("delete", uri.rpartition("/")[2]) for uri in seen))
    after = await ctx.xrpc.query(LIST_RECORDS, params)
    if ctx.expect_ok("resumes", after):
        ctx.expect("resumes", after.get("records"), equals=before.need(list, "records"))


@repo_check(
    "repo.create.similar",
    rationale="Servers that remove a repeated like look for it by subject, and a loose match "
    "deletes the person's other likes and reposts.",
    expectations=[
        must("kept", "A new like removes no repost, and no other post's like.", cites="REPO-32")
    ],
    requires=Needs(accounts=["alice"], kind="disposable", endpoints=[CREATE_RECORD]),
)
async def create_similar(ctx: Context) -> None:
    """A create leaves records that only resemble it."""
    writer = CaseWriter(ctx, await ctx.account("alice"), LIKE, {"createdAt": CREATED_AT})

    def about(post: str, collection: str = LIKE, rkey: str | None = None) -> Draft:
        subject = {"uri": f"at://{writer.did}/{POST}/{post}", "cid": str(Cid.for_cbor(b"\xa0"))}
        return writer.draft({"subject": subject}, collection=collection, rkey=rkey)

    liked, other, third = next_tid(), next_tid(), next_tid()
    kept = {"a like of another post": about(other), "a repost of that post": about(liked, REPOST)}
    await writer.prepare(*kept.values(), edited := about(liked))
    moved = about(third, rkey=edited.rkey)
    if (await writer.write(Method.PUT_OVER, moved)).ok:
        kept["a like whose subject was edited to another post"] = moved
    (await writer.write(Method.CREATE, about(liked))).require()
    await writer.expect_listed("kept", kept)
