"""Whose repository a call reaches: the `repo` parameter as a handle, and as someone else."""

import asyncio

from atcontract.client.endpoints import (
    APPLY_WRITES,
    CREATE_RECORD,
    DELETE_RECORD,
    DESCRIBE_REPO,
    GET_RECORD,
    LIST_RECORDS,
    PUT_RECORD,
    RESOLVE_HANDLE,
)
from atcontract.handwritten.checks.repository.integrity import fetch_blocks, holds_block
from atcontract.handwritten.checks.repository.ledger import Ledger, Write, way_name
from atcontract.handwritten.checks.repository.readback import ANSWER, expect_state, judge_answer
from atcontract.handwritten.kit.fixtures import hosted, steady
from atcontract.handwritten.kit.reading import field_of
from atcontract.runner.dsl import Context, Exchange, Needs, Skip, check, must, should


async def _need_working_handle(ctx: Context, did: str, handle: str | None) -> str:
    if handle:
        resolved = await ctx.xrpc.query(RESOLVE_HANDLE, {"handle": handle})
        if resolved.get("did") == did:
            return handle
        if (await ctx.xrpc.query(DESCRIBE_REPO, {"repo": did})).get("handleIsCorrect") is True:
            return handle
    raise Skip("needs an account whose handle the server resolves")


def _each_method(ledger: Ledger, suffix: str) -> list[tuple[str, Write]]:
    """A write for each method. The delete rests on the create."""
    return [
        (CREATE_RECORD, ledger.plan("create", f"created{suffix}")),
        (PUT_RECORD, ledger.plan("create", f"put{suffix}")),
        (APPLY_WRITES, ledger.plan("create", f"batched{suffix}")),
        (DELETE_RECORD, ledger.plan("delete", f"created{suffix}")),
    ]


def _gist(reply: Exchange) -> object:
    """What an answer shows, but for URIs, which may echo the handle."""
    records = reply.get("records")
    cids = [field_of(each, "cid") for each in records] if isinstance(records, list) else None
    return reply.get("did") or reply.get("value") or cids


@check(
    "repo.read.by-handle",
    tier=1,
    mode="readonly",
    authority="lexicon",
    rationale="Links and record browsers name an account by its handle, as someone typed it.",
    expectations=[
        must(
            "handle",
            "A handle as `repo` gives what the DID gives.",
            cites=[f"lexicon:{nsid}#main" for nsid in (DESCRIBE_REPO, LIST_RECORDS, GET_RECORD)],
        ),
        should("any-case", "A handle as `repo` works in any letter case.", cites="ID-09"),
    ],
)
async def read_by_handle(ctx: Context) -> None:
    """A repository can be read by its handle."""
    account = await ctx.use(hosted)
    handle = await _need_working_handle(ctx, account.did, account.handle)
    calls: dict[str, dict[str, object]] = {DESCRIBE_REPO: {}}
    if account.records:
        collection, rkey = account.record_path
        calls[LIST_RECORDS] = {"collection": collection, "limit": 1}
        calls[GET_RECORD] = {"collection": collection, "rkey": rkey}

    async def ask(nsid: str) -> list[Exchange]:
        names = (account.did, handle, handle.upper())
        asked = (ctx.xrpc.query(nsid, {"repo": name, **calls[nsid]}) for name in names)
        return await asyncio.gather(*asked)

    answers = await steady(ctx, account.did, lambda: asyncio.gather(*map(ask, calls)))
    for by_did, *by_handle in answers:
        for id, reply in zip(("handle", "any-case"), by_handle, strict=True):
            if not (
                by_did.ok
                and ctx.expect_ok(id, reply)
                and ctx.expect(id, _gist(reply), equals=_gist(by_did), on=reply)
            ):
                break


@check(
    "repo.write.by-handle",
    tier=1,
    mode="mutate",
    authority="lexicon",
    rationale="Scripts and bots pass the handle that they signed in with as `repo`.",
    expectations=[
        must(
            "handle",
            "Every write method takes the account's handle as `repo`.",
            cites=[
                f"lexicon:{nsid}#main"
                for nsid in (CREATE_RECORD, PUT_RECORD, DELETE_RECORD, APPLY_WRITES)
            ],
        ),
        should("any-case", "A handle as `repo` works in any letter case.", cites="ID-09"),
        must("stored", "A write by handle lands in the account's repository.", cites="REPO-32"),
        ANSWER,
    ],
    requires=Needs(accounts=["alice"], endpoints=[CREATE_RECORD]),
)
async def write_by_handle(ctx: Context) -> None:
    """A repository can be written by its handle."""
    ledger = await Ledger.open(ctx)
    handle = await _need_working_handle(ctx, ledger.account.did, ledger.account.handle)
    working = []
    for method, write in _each_method(ledger, ""):
        note = way_name(method, write.action)
        reply = await ledger.send(method, write, repo=handle)
        if not reply.ok and not (await ledger.send(method, write)).ok:
            await ledger.settle(write)
            continue
        working.append(method)
        if ctx.expect_ok("handle", reply, note=note) and method in (CREATE_RECORD, PUT_RECORD):
            judge_answer(ctx, ledger, write, reply.json, reply, note)
    if "handle" not in ctx.breaches:
        for method, write in _each_method(ledger, "Upper"):
            if method in working:
                reply = await ledger.send(method, write, repo=handle.upper())
                if not ctx.expect_ok("any-case", reply, note=way_name(method, write.action)):
                    break
    await expect_state(ctx, "stored", ledger, note="written by handle")


@check(
    "repo.write.owner-only",
    tier=1,
    mode="mutate",
    authority="spec",
    rationale="Any account on the server could otherwise post as, or erase, any other.",
    expectations=[
        must(
            "refused",
            "One account's token cannot write to another's repo.",
            cites="REPO-37",
            kind="foreign write taken",
        ),
        must(
            "untouched",
            "A write refused for the wrong token changes neither repository.",
            cites="REPO-37",
            kind="foreign write applied",
        ),
        must("separate", "The same path in two repositories is two records.", cites="REPO-32"),
        should(
            "own-blocks",
            "getBlocks serves only blocks of the repository that it names.",
            cites="lexicon:com.atproto.sync.getBlocks#main",
        ),
    ],
    requires=Needs(accounts=["alice", "bob"], endpoints=[CREATE_RECORD]),
)
async def owner_only(ctx: Context) -> None:
    """Only its owner writes to a repository, and repositories do not mix."""
    alice = await Ledger.open(ctx)
    bob = Ledger(await ctx.account("bob"), *alice.collections)
    await alice.stock(alice.plan("create", "shared"))
    his = bob.plan("create", "shared", record={"$type": alice.collections[0], "owner": "bob"})
    await bob.stock(his)
    await ctx.gather(
        *(expect_state(ctx, "separate", each, note="one path") for each in (alice, bob))
    )
    with ctx.attempt("own-blocks"):
        (await fetch_blocks(ctx, bob.account.did, [his.cid])).require()
        reply = await fetch_blocks(ctx, alice.account.did, [his.cid])
        leaked = holds_block(reply, his.cid)
        ctx.judge("own-blocks", not leaked, expected="no block", actual="another account's block")

    for method, write in _each_method(alice, ""):
        attempts = {
            name: await bob.account.xrpc.procedure(
                method, alice.body(method, write) | {"repo": repo}
            )
            for name, repo in (("DID", alice.account.did), ("handle", alice.account.handle))
        }
        note = way_name(method, write.action)
        if not any(reply.ok for reply in attempts.values()):
            await expect_state(ctx, "untouched", alice, note=note)
        control = await alice.send(method, write)
        if not control.ok:
            await alice.settle(write)
        for name, reply in attempts.items():
            ctx.expect_refused("refused", reply, control=control, note=f"{note}, by {name}")
    if "refused" not in ctx.breaches:
        await expect_state(ctx, "untouched", bob, note="the caller's own repository")
