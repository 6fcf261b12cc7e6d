"""applyWrites: its results, its order and its atomicity."""

from contextlib import suppress

from atcontract.client.endpoints import APPLY_WRITES, GET_LATEST_COMMIT
from atcontract.client.errors import BrokenOff
from atcontract.handwritten.checks.repository import repo_check
from atcontract.handwritten.checks.repository.writes import GENERATED_KEYS, expect_generated_keys
from atcontract.handwritten.kit.accounts import need_disposable
from atcontract.handwritten.kit.media import png
from atcontract.handwritten.kit.readback import (
    ANSWER,
    READ_BACK,
    compare_export,
    expect_agrees,
    expect_answer,
    expect_read_back,
    expect_state,
    export_of,
    warm_caches,
)
from atcontract.handwritten.kit.reading import fetch_export, field_of
from atcontract.handwritten.kit.writer import (
    Action,
    Draft,
    Record,
    Writer,
    key_in_layer,
    open_writer,
    result,
)
from atcontract.protocol.repo import verify_repo
from atcontract.runner.dsl import Context, Exchange, Needs, divergence, must


@repo_check(
    "repo.batch.applied",
    rationale="Apps post a thread as one batch, and match the results to the writes by position.",
    expectations=[
        must("accepted", "A batch may mix actions and collections.", cites="REPO-36"),
        must("results", "Each result of applyWrites has the $type of a result.", cites="LEX-04"),
        divergence(
            "result-order",
            "applyWrites gives one result for each write, in order.",
            cites="reference:batch-results",
        ),
        divergence(
            "has-results", "applyWrites answers with results.", cites="reference:batch-results"
        ),
        ANSWER,
        *GENERATED_KEYS,
        *READ_BACK,
    ],
    requires=Needs(accounts=["alice"], endpoints=[APPLY_WRITES]),
)
async def batch_applied(ctx: Context) -> None:
    """Every write of a mixed batch takes effect."""
    writer = await open_writer(ctx, "other")
    plan, other = writer.plan, writer.collections[1]
    await writer.prepare(edited := plan("create", "edited"), plan("create", "removed"))
    await warm_caches(writer, edited)
    writes = [
        plan("create", "zebra"),
        plan("delete", "removed"),
        plan("create", "edited", other),
        plan("update", "edited"),
        plan("create", "aardvark"),
    ]
    reply = await writer.send(APPLY_WRITES, *writes)
    if not ctx.expect_ok("accepted", reply):
        return
    await expect_read_back(ctx, writer, writes[1].path, writes[3].path, note="after applyWrites")
    if not ctx.expect("has-results", reply.get("results"), differs_from=None, on=reply):
        return
    results = reply.need(list, "results")
    types = [f"{APPLY_WRITES}#{write.action}Result" for write in writes]
    found = [field_of(each, "$type") for each in results]
    typed = [ctx.expect("results", each, one_of=sorted({*types}), on=reply) for each in found]
    if not (all(typed) and ctx.expect("result-order", found, equals=types, on=reply)):
        return
    places = {writer.path_of(field_of(each, "uri")): place for place, each in enumerate(results)}
    for index, write in enumerate(writes):
        if write.record:
            note, place = f"the {write.action} of {write.rkey}", places.get(write.path, index)
            expect_answer(ctx, writer, write, reply, note, place)
            ctx.expect("result-order", results[index], equals=results[place], on=reply, note=note)
    if ctx.has_broken("result-order"):
        return
    need_disposable(writer.account)
    # Enough to be made within one tick of a coarse clock.
    unnamed = [plan("create", None) for _ in range(12)]
    reply = await writer.send(APPLY_WRITES, *unnamed)
    if ctx.expect_ok("accepted", reply, note="creates without keys"):
        for index, write in enumerate(unnamed):
            expect_answer(ctx, writer, write, reply, "with no key", index)
        expect_generated_keys(ctx, [result(reply, "uri", n) for n in range(len(unnamed))])
        await expect_state(ctx, "list", writer, note="after creates without keys")


@repo_check(
    "repo.batch.atomic",
    rationale="A client told that a batch failed sends it again, and doubles whatever was kept.",
    expectations=[
        must("nothing", "A refused batch changes no record.", cites="REPO-36"),
        must("no-commit", "A refused batch makes no commit.", cites="REPO-36"),
        must("everything", "An accepted batch leaves no write out.", cites="REPO-36"),
    ],
    requires=Needs(accounts=["alice"], kind="disposable", endpoints=[APPLY_WRITES]),
)
async def batch_atomic(ctx: Context) -> None:
    """A batch takes effect entirely or not at all."""
    account, writer, head = await ctx.account("alice"), None, None
    flaws: list[tuple[str, Action, str, Record]] = [
        ("a create on an occupied key", "create", "occupied", {}),
        ("an update of an absent record", "update", "absent", {}),
        ("a blob that was never uploaded", "create", "flawed", {"file": png("absent").reference}),
        ("a record of the wrong $type", "create", "flawed", {"$type": f"{ctx.namespace}.other"}),
    ]
    for flaw, action, rkey, fields in flaws:
        # For as long as the batches change nothing, they can start from the same records.
        if writer is None or ctx.has_broken():
            writer = Writer(account, ctx.collection())
            before = [writer.plan("create", key) for key in ("edited", "removed", "occupied")]
            head = (await writer.send(APPLY_WRITES, *before)).require().get("commit", "cid")
        plan, record = writer.plan, {"$type": writer.collection, **fields}
        flawed = plan(action, rkey, record=record)
        sound = [plan("create", "first"), plan("update", "edited"), plan("delete", "removed")]
        reply = await writer.send(APPLY_WRITES, *sound, flawed, plan("create", "last"))
        note = f"a batch whose fourth write is {flaw}, answered {reply.outcome}"
        # Servers differ on which flaws they refuse, so either outcome is followed up.
        if reply.ok:
            if flawed.rkey == "flawed":
                # What a server makes of a flawed record is not this check's concern.
                await writer.prepare(flawed.deletion)
            await expect_state(ctx, "everything", writer, note=note)
            writer = None
            continue
        await expect_state(ctx, "nothing", writer, sound[0].path, note=note)
        # Only on the run's own account is it certain that nobody else has written.
        if account.created and head:
            latest = await ctx.xrpc.query(GET_LATEST_COMMIT, {"did": account.did})
            if latest.ok:
                ctx.expect("no-commit", latest.get("cid"), equals=head, note=note)


@repo_check(
    "repo.batch.same-key",
    authority="reference",
    rationale="Clients that queue edits offline send several for one record in a single batch.",
    expectations=[
        divergence(
            "accepted",
            "A batch may write to one key more than once.",
            cites="reference:batch-same-key",
        ),
        divergence(
            "in-order",
            "Writes to one key in a batch apply in order, or not at all.",
            cites="reference:batch-same-key",
        ),
        ANSWER,
    ],
    # The event for such a commit may be one that relays refuse.
    requires=Needs(accounts=["alice"], kind="disposable", endpoints=[APPLY_WRITES]),
)
async def batch_same_key(ctx: Context) -> None:
    """Writes to one key within a batch apply in order."""
    writer = await open_writer(ctx)
    plan = writer.plan
    (await writer.send(APPLY_WRITES, plan("create", "remade"), plan("create", "twice"))).require()
    for writes in (
        [plan("create", "brief"), plan("delete", "brief")],
        [plan("create", "amended"), plan("update", "amended")],
        [plan("delete", "remade"), plan("create", "remade")],
        [plan("update", "twice"), plan("update", "twice")],
    ):
        note = ", then ".join(write.action for write in writes)
        ctx.expect_ok("accepted", reply := await writer.send(APPLY_WRITES, *writes), note=note)
        for index, write in enumerate(writes):
            if write.record and reply.get("results", index):
                expect_answer(ctx, writer, write, reply, note, index)
    paths = [f"{writer.collection}/{rkey}" for rkey in ("brief", "amended", "remade", "twice")]
    await expect_state(ctx, "in-order", writer, *paths, note="after batches that repeat a key")


@repo_check(
    "repo.batch.shared-blocks",
    rationale="Equal records share a block. Freeing it while one remains loses that record.",
    expectations=[
        must("twins", "An export serves equal records under both their keys.", cites="REPO-23"),
        must(
            "moved",
            "A value that a batch moves to a new key survives.",
            cites="REPO-23",
            intermittent=True,
        ),
        must("exchanged", "Values that a batch exchanges between keys survive.", cites="REPO-23"),
    ],
    # A server that fails this is left with a repository that cannot be exported whole.
    requires=Needs(accounts=["alice"], kind="dedicated", endpoints=[APPLY_WRITES]),
)
async def shared_blocks(ctx: Context) -> None:
    """A batch keeps the blocks that its result still needs."""
    account, base = await ctx.account("alice"), ctx.collection()

    async def filled(name: str, stems: str) -> tuple[Writer, list[Draft]]:
        # It sorts after those before it, as diffs of trees treat the last keys differently.
        writer = Writer(account, collection := base + name)
        # With every key in one node, the tree has the same shape in every run.
        drafts = [writer.plan("create", key_in_layer(collection, 0, stem)) for stem in stems]
        (await writer.send(APPLY_WRITES, *drafts)).require()
        return writer, drafts

    async def rearrange(id: str, writer: Writer, writes: list[Draft], note: str) -> None:
        (await writer.send(APPLY_WRITES, *writes)).require()
        await expect_state(ctx, id, writer, note=note)
        if not ctx.has_broken(id):
            await expect_state(ctx, id, writer, *writer.stored, note=note)

    with ctx.attempt("twins"):
        writer, note = Writer(account, base), "once two keys held equal records"
        if (reply := await _export_equal_records(writer)) is None:
            ctx.judge("twins", False, expected="an export", actual="it broke off, twice", note=note)
        elif ctx.expect_ok("twins", reply, note=note):
            with ctx.verifying("twins", on=reply, note=note):
                tree = verify_repo(reply.body).tree
            expect_agrees(ctx, "twins", compare_export(writer, tree, reply), note)

    writer, (first, last) = await filled("Moved", "az")
    up, down = (key_in_layer(first.collection, 0, stem) for stem in "mn")
    writes = [writer.plan("delete", first.rkey), writer.plan("create", up, record=first.record)]
    writes += [writer.plan("delete", last.rkey), writer.plan("create", down, record=last.record)]
    await rearrange(
        "moved", writer, writes, "after a batch deleted records and made copies of them"
    )

    writer, pair = await filled("Swapped", "ab")
    writes = [writer.plan("update", pair[n].rkey, record=pair[1 - n].record) for n in (0, 1)]
    await rearrange("exchanged", writer, writes, "after two updates exchanged their values")


async def _export_equal_records(writer: Writer) -> Exchange | None:
    first, second = (key_in_layer(writer.collection, 0, stem) for stem in ("original", "copy"))
    await writer.prepare(original := writer.plan("create", first))
    verify_repo((await export_of(writer)).body)
    await writer.prepare(writer.copy(original, second))
    # An export is streamed, so a crash shows as a broken download. One may be the network's doing.
    for _ in range(2):
        with suppress(BrokenOff):
            return await fetch_export(writer.account.server, writer.did)
    return None
