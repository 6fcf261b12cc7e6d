"""A blob is public exactly while some record refers to it."""

from dataclasses import replace
from typing import Any

from atcontract.client.endpoints import APPLY_WRITES, CREATE_RECORD, GET_BLOB
from atcontract.handwritten.kit.accounts import need_disposable
from atcontract.handwritten.kit.blobs import DISPOSABLE_UPLOADER, UPLOADER, BlobWriter
from atcontract.handwritten.kit.cases import METHODS, REPLACING
from atcontract.handwritten.kit.writer import Draft, Method
from atcontract.protocol.cid import Cid
from atcontract.protocol.tid import next_tid
from atcontract.runner.dsl import Context, Exchange, Needs, Skip, check, must, should


@check(
    "blob.life-cycle.publication",
    tier=1,
    rationale="An upload is private until its owner publishes it, and a reference that the "
    "server overlooks loses the file for good.",
    expectations=[
        must("private", "An upload that no record refers to is not served.", cites="BLOB-05"),
        should("unlisted", "An upload that no record refers to is not listed.", cites="BLOB-06"),
        must("accepted", "Each write method takes a reference to an upload.", cites="BLOB-08"),
        must("served", "A reference at any depth makes the blob public.", cites="BLOB-08"),
        must("listed", "A published blob is listed.", cites="BLOB-19"),
    ],
    requires=UPLOADER,
)
async def publication(ctx: Context) -> None:
    """Each write method publishes the blobs that its record refers to, and no others."""
    writer = BlobWriter(ctx, await ctx.account("alice"))
    # Only this one is asked for while private, so that no cache learns that the rest are absent.
    waiting, thorough = "an upload that no record names", writer.account.disposable
    published: list[str] = []

    async def deep(case: str) -> dict[str, Any]:
        member = {"$type": f"{writer.collection}#item", "file": await writer.upload(case)}
        return {"embed": {"rows": [[None, member]]}}

    await writer.upload(waiting)
    with ctx.attempt("accepted"):
        cases = ["a blob deep in a record", "a blob that one record refers to twice"]
        twice = await writer.upload(cases[1])
        draft = writer.draft(await deep(cases[0]) | {"file": twice, "files": [twice]})
        if not (reply := await _create_despite_a_race(writer, draft)).ok:
            (await writer.control(Method.CREATE)).require()
        if ctx.expect_ok("accepted", reply, note="a record with two blobs, by createRecord"):
            writer.expect_cid("accepted", reply, cases[0], draft)
            await writer.expect_served("served", *cases)
            published += cases
    if thorough:
        named = "an upload named only by a plain link and by a refused write"
        blob, stale = await writer.upload(named), str(Cid.for_cbor(b"\xa0"))
        with ctx.attempt():
            await writer.prepare(writer.draft({"link": blob["ref"], "text": writer.blobs[named]}))
        refused = await writer.write(Method.CREATE, writer.draft({"file": blob}), swapCommit=stale)
        waiting = waiting if refused.ok else named
    for method in METHODS[1:] if thorough else ():
        fields = await deep(case := writer.describe("a blob deep in a record", method))
        with ctx.attempt("accepted"):
            draft = await writer.placed(method, writer.draft(fields))
            if answer := await writer.expect_accepted(
                "accepted", method, "a blob reference", draft
            ):
                writer.expect_cid("accepted", answer, case, draft)
                await writer.expect_served("served", case)
                # The next replacement takes this one's reference away.
                if method is not REPLACING[0]:
                    published.append(case)
    if published:
        control = await writer.download(published[0])
        ctx.expect_refused("private", await writer.download(waiting), control=control, note=waiting)
        await writer.expect_listing(listed=published, unlisted=[waiting])


async def _create_despite_a_race(writer: BlobWriter, draft: Draft) -> Exchange:
    """A server that stores a record's blobs at once crashes on a repeated one now and then.
    That would be a verdict by chance, so only a second crash is audited and judged."""
    body = writer.body(CREATE_RECORD, draft)
    reply = await writer.account.xrpc.procedure(CREATE_RECORD, body, audited=False)
    if reply.status >= 500:
        return await writer.write(Method.CREATE, replace(draft, rkey=next_tid()))
    if reply.ok:
        writer.stored[draft.path] = draft
    return reply


@check(
    "blob.life-cycle.retention",
    tier=1,
    rationale="A blob that is collected too early is lost for good: an avatar vanishes when its "
    "profile is edited.",
    expectations=[
        must("edited", "A blob outlives an edit that keeps its reference.", cites="BLOB-10"),
        must("shared", "A blob outlives one of the records that share it.", cites="BLOB-10"),
        must("moved", "A blob outlives a batch that moves its reference.", cites="BLOB-10"),
        must("uploaded-again", "Uploading a published blob changes nothing.", cites="BLOB-09"),
        should(
            "retyped",
            "A published blob can be uploaded under another type, and the answer used in a record.",
            cites="BLOB-08",
        ),
        must("waiting", "An upload outlives writes that do not concern it.", cites="BLOB-08"),
        must("listed", "A blob stays listed while a record refers to it.", cites="BLOB-19"),
    ],
    requires=DISPOSABLE_UPLOADER,
)
async def retention(ctx: Context) -> None:
    """A blob stays for as long as any record refers to it."""
    writer = BlobWriter(ctx, await ctx.account("alice"))
    waiting = await writer.upload("an upload made before other writes")
    edited = {method: writer.describe("kept in an edit", method) for method in REPLACING}
    shared, moved, again = "shared by four records", "moved by applyWrites", "uploaded twice"
    blobs = {case: await writer.upload(case) for case in (*edited.values(), shared, moved, again)}
    drafts = {case: writer.draft({"file": blob}) for case, blob in blobs.items()}
    # The same key in another collection: references that are tracked by key would merge.
    survivor = drafts[shared]
    elsewhere = writer.draft(
        {"file": blobs[shared]}, rkey=survivor.rkey, collection=ctx.collection()
    )
    deleted, emptied = (writer.draft({"file": blobs[shared], "copy": n}) for n in range(2))
    await writer.prepare(*drafts.values(), elsewhere, deleted, emptied)
    before = (await writer.download(again)).require()
    kept: dict[str, str] = {}

    for method, case in edited.items():
        draft = writer.draft({"file": blobs[case], "edited": True}, rkey=drafts[case].rkey)
        # Twice: an edit that changes nothing often takes a path of its own.
        replies = [await writer.write(method, draft) for _ in range(2)]
        if any(reply.ok for reply in replies):
            kept[case] = "edited"
        else:
            await writer.expect_accepted("edited", method, "an edit that keeps a blob", draft)

    await writer.delete(elsewhere)
    await writer.send(APPLY_WRITES, deleted.deletion)
    await writer.write(Method.PUT_OVER, writer.draft(rkey=emptied.rkey))
    kept[shared] = "shared"

    # Not an equal value: some servers lose a block that one batch both deletes and creates.
    successor = writer.draft({"file": blobs[moved], "moved": True})
    move = await writer.send(APPLY_WRITES, drafts[moved].deletion, successor)
    if move.ok or (await writer.control(Method.BATCH_CREATE)).ok:
        ctx.expect_ok("moved", move, note="a batch that deletes a record and reuses its blob")
        kept[moved] = "moved"

    with ctx.attempt("uploaded-again"):
        try:
            await writer.upload(again, "image/gif")
        except Skip:  # A server may refuse a false type.
            await writer.upload(again)
        after = await writer.download(again)
        if ctx.expect_ok("uploaded-again", after, note=again):
            seen, wanted = ((each.media_type, Cid.for_raw(each.body)) for each in (after, before))
            ctx.expect("uploaded-again", seen, equals=wanted, note=again)
        reused = writer.draft({"file": blobs[again], "again": True})
        await writer.expect_accepted("uploaded-again", Method.CREATE, f"a blob {again}", reused)
        kept[again] = "uploaded-again"

    with ctx.attempt("retyped"):
        await _expect_retyped(ctx, writer)

    case = "an upload made before other writes"
    if await writer.expect_accepted(
        "waiting", Method.CREATE, case, writer.draft({"file": waiting})
    ):
        kept[case] = "waiting"
    # Last, so that a collector in the background has had time to do its harm.
    await ctx.gather(*(writer.expect_served(id, case) for case, id in kept.items()))
    await writer.expect_listing(listed=kept)


async def _expect_retyped(ctx: Context, writer: BlobWriter) -> None:
    # Text, as a server that looks at the bytes of an image gives it one type only.
    text, case = f"# {writer.collection}".encode(), "text, uploaded again as Markdown"
    upload = writer.account.upload
    await writer.prepare(
        writer.draft({"file": (await upload(text, "text/plain")).need(dict, "blob")})
    )
    again = await upload(text, "text/markdown")
    if not again.ok:
        # A server may turn the type itself away.
        (await upload(text + b" control", "text/markdown")).require()
    if ctx.expect_ok("retyped", again, note=case):
        draft = writer.draft({"file": again.need(dict, "blob")})
        await writer.expect_accepted("retyped", Method.CREATE, case, draft)


@check(
    "blob.life-cycle.removal",
    tier=1,
    rationale="Someone who deletes a post expects its picture to go too.",
    expectations=[
        must("deleted", "A blob goes with the last record that refers to it.", cites="BLOB-11"),
        # The specification speaks of deleted records only.
        should("replaced", "A blob goes when an edit drops its last reference.", cites="BLOB-11"),
        should("unlisted", "A blob that lost its last reference is not listed.", cites="BLOB-11"),
        must("restored", "A removed blob can be published again.", cites="BLOB-08"),
    ],
    requires=UPLOADER,
)
async def removal(ctx: Context) -> None:
    """A blob goes when its last reference does, by each write method."""
    writer = BlobWriter(ctx, await ctx.account("alice"))
    ways = [
        Method.DELETE,
        *((Method.BATCH_DELETE, *REPLACING) if writer.account.disposable else ()),
    ]
    cases = {way: writer.describe("its last reference went", way) for way in ways}
    stays = "still referred to"
    drafts: dict[str, Draft] = {}
    for case in (*cases.values(), stays):
        blob = await writer.upload(case)
        drafts[case] = writer.draft({"file": blob, "again": [blob]})
    # The batch deletes two records that share a blob.
    second = [replace(drafts[cases[way]], rkey="second") for way in ways[1:2]]
    await writer.prepare(*drafts.values(), *second)
    control = (await writer.download(stays)).require()

    gone: dict[str, str] = {}
    for way, case in cases.items():
        id, draft = "deleted" if way.action == "delete" else "replaced", drafts[case]
        if way is Method.BATCH_DELETE:
            reply = await writer.send(APPLY_WRITES, draft.deletion, second[0].deletion)
        else:
            reply = await writer.write(way, writer.draft(rkey=draft.rkey))
        if reply.ok:
            gone[case] = id
        elif (await writer.control(way)).ok:
            ctx.expect_ok(id, reply, note=case)
    await ctx.gather(*(writer.expect_gone(id, case, control) for case, id in gone.items()))
    await writer.expect_listing(unlisted=gone)
    need_disposable(writer.account)

    again, case = cases[Method.DELETE], "a blob uploaded after its removal"
    draft = writer.draft({"file": await writer.upload(again)})
    if await writer.expect_accepted("restored", Method.CREATE, case, draft):
        await writer.expect_served("restored", again)


@check(
    "blob.life-cycle.accounts",
    tier=1,
    rationale="Where blobs are stored by hash alone, one person's deletion ruins another's file.",
    expectations=[
        should("separate", "A blob is not served under another account.", cites="BLOB-24"),
        should("unlisted", "A blob is not listed under another account.", cites="BLOB-24"),
        must("kept", "A blob outlives another account's copy.", cites="BLOB-08"),
    ],
    requires=Needs(accounts=["alice", "bob"], kind="disposable", endpoints=[GET_BLOB]),
)
async def accounts(ctx: Context) -> None:
    """Two accounts that hold the same bytes do not affect each other."""
    hers = BlobWriter(ctx, await ctx.account("alice"))
    his = BlobWriter(ctx, await ctx.account("bob"), hers.collection)
    case = "a file that both accounts uploaded"
    await hers.prepare(hers.draft({"file": await hers.upload(case)}))
    control = (await hers.download(case)).require()

    copy = his.draft({"file": await his.upload(case)})
    reply = await his.download(case)
    ctx.expect_refused("separate", reply, control=control, note="only the other has published it")
    await his.expect_listing(unlisted=[case])

    if await his.expect_accepted("kept", Method.CREATE, case, copy):
        await his.expect_served("kept", case)
        (await his.delete(copy)).require()
        await hers.expect_served("kept", case)
