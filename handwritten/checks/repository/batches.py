"""applyWrites: its results, its order and its atomicity."""

from aiohttp import ClientPayloadError

from atcontract.client.endpoints import APPLY_WRITES, GET_LATEST_COMMIT
from atcontract.handwritten.checks.repository.ledger import Ledger, Write, key_in_layer
from atcontract.handwritten.checks.repository.readback import (
    ANSWER,
    READ_BACK,
    compare_export,
    expect_state,
    export_of,
    judge,
    judge_answer,
    read_back,
    warm_caches,
)
from atcontract.handwritten.checks.repository.writes import GENERATED_KEYS, judge_generated_keys
from atcontract.handwritten.kit.reading import fetch_export, field_of
from atcontract.protocol.cid import Cid
from atcontract.protocol.repo import verify_repo
from atcontract.runner.dsl import Context, Needs, NoAnswer, check, divergence, must


@check(
    "repo.batch.applied",
    tier=1,
    mode="mutate",
    authority="spec",
    rationale="Apps post a thread as one batch, and match the results to the writes by position.",
    expectations=[
        must("accepted", "A batch may mix actions and collections.", cites="REPO-36"),
        must(
            "results",
            "applyWrites gives one result for each write, in order, with the $type of its action.",
            cites=["LEX-04", f"lexicon:{APPLY_WRITES}#main"],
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
    ledger = await Ledger.open(ctx, "other")
    plan, other = ledger.plan, ledger.collections[1]
    await ledger.stock(plan("create", "edited"), plan("create", "removed"))
    await warm_caches(ledger, f"{ledger.collections[0]}/edited")
    writes = [
        plan("create", "zebra"),
        plan("delete", "removed"),
        plan("create", "edited", other),
        plan("update", "edited"),
        plan("create", "aardvark"),
    ]
    reply = await ledger.send(APPLY_WRITES, *writes)
    if not ctx.expect_ok("accepted", reply):
        return
    await read_back(ctx, ledger, writes[1].path, writes[3].path, note="after applyWrites")
    if not ctx.expect("has-results", reply.get("results"), differs_from=None, on=reply):
        return
    results = reply.need(list, "results")
    types = [f"{APPLY_WRITES}#{write.action}Result" for write in writes]
    if not ctx.expect("results", [field_of(r, "$type") for r in results], equals=types, on=reply):
        return
    for write, result in zip(writes, results, strict=True):
        if write.record:
            judge_answer(ctx, ledger, write, result, reply, f"the {write.action} of {write.rkey}")

    # Enough to be made within one tick of a coarse clock.
    unnamed = [plan("create", None) for _ in range(12)]
    reply = await ledger.send(APPLY_WRITES, *unnamed)
    if ctx.expect_ok("accepted", reply, note="creates without keys"):
        paths = [
            judge_answer(ctx, ledger, write, reply.get("results", index), reply, "without a key")
            for index, write in enumerate(unnamed)
        ]
        judge_generated_keys(ctx, paths)
        await expect_state(ctx, "list", ledger, note="after creates without keys")


@check(
    "repo.batch.atomic",
    tier=1,
    mode="mutate",
    authority="spec",
    rationale="A client told that a batch failed sends it again, and doubles whatever was kept.",
    expectations=[
        must("nothing", "A refused batch changes no record.", cites="REPO-36"),
        must("no-commit", "A refused batch makes no commit.", cites="REPO-36"),
        must("everything", "An accepted batch leaves no write out.", cites="REPO-36"),
    ],
    requires=Needs(accounts=["alice"], endpoints=[APPLY_WRITES]),
)
async def batch_atomic(ctx: Context) -> None:
    """A batch takes effect entirely or not at all."""
    account = await ctx.account("alice")
    await _spoil_batch(ctx, Ledger(account, ctx.collection()), "a create on an occupied key")
    await _spoil_batch(ctx, Ledger(account, ctx.collection()), "an update of an absent record")
    await ctx.release()
    async with ctx.lease("disposable") as (spare,):
        await _spoil_batch(ctx, Ledger(spare, ctx.collection()), "a blob that was never uploaded")
        await _spoil_batch(ctx, Ledger(spare, ctx.collection()), "a record of the wrong $type")


def _spoiler(ledger: Ledger, flaw: str) -> Write:
    collection = ledger.collections[0]
    link = {"$link": str(Cid.for_raw(collection.encode()))}
    blob = {"$type": "blob", "ref": link, "mimeType": "text/plain", "size": len(collection)}
    return {
        "a create on an occupied key": ledger.plan("create", "occupied"),
        "an update of an absent record": ledger.plan("update", "absent"),
        "a blob that was never uploaded": ledger.plan(
            "create", "flawed", record={"$type": collection, "file": blob}
        ),
        "a record of the wrong $type": ledger.plan(
            "create", "flawed", record={"$type": f"{collection}Other"}
        ),
    }[flaw]


async def _spoil_batch(ctx: Context, ledger: Ledger, flaw: str) -> None:
    """Servers differ on which flaws they refuse, so either outcome is followed up."""
    plan, account = ledger.plan, ledger.account
    stock = [plan("create", rkey) for rkey in ("edited", "removed", "occupied")]
    head = (await ledger.send(APPLY_WRITES, *stock)).require().get("commit", "cid")
    first, spoiler = plan("create", "first"), _spoiler(ledger, flaw)
    sound = [first, plan("update", "edited"), plan("delete", "removed")]
    reply = await ledger.send(APPLY_WRITES, *sound, spoiler, plan("create", "last"))
    note = f"a batch whose fourth write is {flaw}, answered {reply.outcome}"
    if reply.ok:
        if spoiler.rkey == "flawed":
            # What a server makes of a flawed record is not this check's concern.
            await ledger.stock(plan("delete", "flawed"))
        await expect_state(ctx, "everything", ledger, note=note)
        return
    await expect_state(ctx, "nothing", ledger, first.path, note=note)
    # Only on the run's own account is it certain that nobody else has written.
    if account.created and head:
        latest = await ctx.xrpc.query(GET_LATEST_COMMIT, {"did": account.did})
        if latest.ok:
            ctx.expect("no-commit", latest.get("cid"), equals=head, note=note)


@check(
    "repo.batch.same-key",
    tier=1,
    mode="mutate",
    authority="reference",
    rationale="Clients that queue edits offline send several for one record in a single batch.",
    expectations=[
        divergence(
            "accepted",
            "A batch may write to one key more than once.",
            cites="reference:batch-same-key",
        ),
        must(
            "in-order",
            "Writes to one key in a batch apply in order, or not at all.",
            cites="REPO-36",
        ),
        ANSWER,
    ],
    # The event for such a commit may be one that relays refuse.
    requires=Needs(accounts=["alice"], kind="disposable", endpoints=[APPLY_WRITES]),
)
async def batch_same_key(ctx: Context) -> None:
    """Writes to one key within a batch apply in order."""
    ledger = await Ledger.open(ctx)
    plan = ledger.plan
    (await ledger.send(APPLY_WRITES, plan("create", "remade"), plan("create", "twice"))).require()
    for writes in (
        [plan("create", "brief"), plan("delete", "brief")],
        [plan("create", "amended"), plan("update", "amended")],
        [plan("delete", "remade"), plan("create", "remade")],
        [plan("update", "twice"), plan("update", "twice")],
    ):
        note = ", then ".join(write.action for write in writes)
        ctx.expect_ok("accepted", reply := await ledger.send(APPLY_WRITES, *writes), note=note)
        for index, write in enumerate(writes):
            if write.record and (result := reply.get("results", index)):
                judge_answer(ctx, ledger, write, result, reply, note)
        await expect_state(ctx, "in-order", ledger, writes[0].path, note=note)


@check(
    "repo.batch.shared-blocks",
    tier=1,
    mode="mutate",
    authority="spec",
    rationale="Equal records share a block. Freeing it while one remains loses that record.",
    expectations=[
        must("twins", "An export serves equal records under both their keys.", cites="REPO-23"),
        must("moved", "A value that a batch moves to a new key survives.", cites="REPO-23"),
        must("exchanged", "Values that a batch exchanges between keys survive.", cites="REPO-23"),
    ],
    # A server that fails this is left with a repository that cannot be exported whole.
    requires=Needs(accounts=["alice"], kind="fresh", endpoints=[APPLY_WRITES]),
)
async def shared_blocks(ctx: Context) -> None:
    """A batch keeps the blocks that its result still needs."""
    account = await ctx.account("alice")

    async def stocked(stems: str) -> tuple[Ledger, list[Write]]:
        ledger = Ledger(account, collection := ctx.collection())
        # With every key in one node, the tree has the same shape in every run.
        stock = [ledger.plan("create", key_in_layer(collection, 0, stem)) for stem in stems]
        (await ledger.send(APPLY_WRITES, *stock)).require()
        return ledger, stock

    async def rearrange(id: str, ledger: Ledger, writes: list[Write], note: str) -> None:
        (await ledger.send(APPLY_WRITES, *writes)).require()
        await expect_state(ctx, id, ledger, note=note)
        if id not in ctx.breaches:
            await expect_state(ctx, id, ledger, *ledger.records, note=note)

    with ctx.attempt("twins"):
        await _export_twins(ctx, Ledger(account, ctx.collection()))

    ledger, (first, last) = await stocked("az")
    up, down = (key_in_layer(first.collection, 0, stem) for stem in "mn")
    writes = [ledger.plan("delete", first.rkey), ledger.plan("create", up, record=first.record)]
    writes += [ledger.plan("delete", last.rkey), ledger.plan("create", down, record=last.record)]
    await rearrange(
        "moved", ledger, writes, "after a batch deleted records and made copies of them"
    )

    ledger, pair = await stocked("ab")
    writes = [ledger.plan("update", pair[n].rkey, record=pair[1 - n].record) for n in (0, 1)]
    await rearrange("exchanged", ledger, writes, "after two updates exchanged their values")


async def _export_twins(ctx: Context, ledger: Ledger) -> None:
    await ledger.stock(original := ledger.plan("create", "original"))
    verify_repo((await export_of(ledger)).body)
    await ledger.stock(ledger.copy(original, "twin"))
    note = "once two keys held equal records"
    # An export is streamed, so a crash shows as a broken download. One may be the network's doing.
    for _ in range(2):
        try:
            reply = await fetch_export(ctx.xrpc, ledger.account.did)
        except NoAnswer as problem:
            if not isinstance(problem.__cause__, ClientPayloadError):
                raise
            continue
        if ctx.expect_ok("twins", reply, note=note):
            with ctx.verifying("twins", on=reply, note=note):
                tree = verify_repo(reply.body).tree
            judge(ctx, compare_export(ledger, tree, reply), note, "twins")
        return
    ctx.judge("twins", False, expected="an export", actual="it broke off, twice", note=note)
