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
from atcontract.handwritten.checks.repository import repo_check
from atcontract.handwritten.checks.repository.integrity import fetch_blocks, holds_block
from atcontract.handwritten.kit.cases import CREATING
from atcontract.handwritten.kit.fixtures import hosted
from atcontract.handwritten.kit.readback import ANSWER, expect_answer, expect_state
from atcontract.handwritten.kit.reading import field_of
from atcontract.handwritten.kit.writer import Draft, Method, Writer, open_writer
from atcontract.runner.dsl import Context, Exchange, Needs, Skip, must, should

_TRIES = 8


async def _need_working_handle(ctx: Context, did: str, handle: str | None) -> str:
    if handle:
        resolved = await ctx.xrpc.query(RESOLVE_HANDLE, {"handle": handle})
        if resolved.get("did") == did:
            return handle
        if (await ctx.xrpc.query(DESCRIBE_REPO, {"repo": did})).get("handleIsCorrect") is True:
            return handle
    raise Skip("needs an account whose handle the server resolves")


def _each_method(writer: Writer, suffix: str) -> list[tuple[Method, Draft]]:
    """A write for each endpoint. The delete rests on the create."""
    creates = [(method, writer.plan("create", f"{method.name}{suffix}")) for method in CREATING]
    return [*creates, (Method.DELETE, creates[0][1].deletion)]


def _without_uris(reply: Exchange) -> object:
    """What an answer shows, but for URIs, which may echo the handle."""
    records = reply.get("records")
    cids = [field_of(each, "cid") for each in records] if isinstance(records, list) else None
    return reply.get("did") or reply.get("value") or cids


@repo_check(
    "repo.read.by-handle",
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

    async def compare(nsid: str) -> None:
        # An owner who writes between two answers makes them differ, but not twice in one way.
        earlier = None
        for _ in range(_TRIES):
            by_did, *by_handle = replies = await ask(nsid)
            shown = [_without_uris(e) for e in replies if e.ok or e.error == "RecordNotFound"]
            if not by_did.ok or shown == earlier or shown.count(shown[0]) == len(shown):
                break
            earlier = shown
        for id, reply in zip(("handle", "any-case"), by_handle, strict=True):
            if not (by_did.ok and ctx.expect_ok(id, reply)):
                break
            if not ctx.expect(id, _without_uris(reply), equals=_without_uris(by_did), on=reply):
                break

    await ctx.gather(*map(compare, calls))


@repo_check(
    "repo.write.by-handle",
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
    requires=Needs(accounts=["alice"], kind="disposable", endpoints=[CREATE_RECORD]),
)
async def write_by_handle(ctx: Context) -> None:
    """A repository can be written by its handle."""
    writer = await open_writer(ctx)
    handle = await _need_working_handle(ctx, writer.did, writer.account.handle)
    working = []
    for method, draft in _each_method(writer, ""):
        reply = await writer.send(method.nsid, draft, repo=handle)
        if reply.ok or (await writer.send_valid(method.nsid, draft)).ok:
            working.append(method)
            if ctx.expect_ok("handle", reply, note=str(method)) and method in CREATING[:2]:
                expect_answer(ctx, writer, draft, reply, str(method))
    for method, draft in _each_method(writer, "Upper"):
        if method in working and not ctx.has_broken("handle", "any-case"):
            reply = await writer.send(method.nsid, draft, repo=handle.upper())
            ctx.expect_ok("any-case", reply, note=str(method))
    await expect_state(ctx, "stored", writer, note="written by handle")


@repo_check(
    "repo.write.owner-only",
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
    requires=Needs(accounts=["alice", "bob"], kind="disposable", endpoints=[CREATE_RECORD]),
)
async def owner_only(ctx: Context) -> None:
    """Only its owner writes to a repository, and repositories do not mix."""
    alice = await open_writer(ctx)
    bob = Writer(await ctx.account("bob"), *alice.collections)
    await alice.prepare(alice.plan("create", "shared"))
    his = bob.plan("create", "shared", record={"$type": alice.collection, "owner": "bob"})
    await bob.prepare(his)
    await ctx.gather(
        *(expect_state(ctx, "separate", each, note="one path") for each in (alice, bob))
    )
    with ctx.attempt("own-blocks"):
        (await fetch_blocks(ctx, bob.did, [his.cid])).require()
        reply = await fetch_blocks(ctx, alice.did, [his.cid])
        leaked = holds_block(reply, his.link)
        ctx.judge("own-blocks", not leaked, expected="no block", actual="another account's block")

    writes = [(method, alice.plan("create", method.name)) for method in CREATING]
    writes.append((Method.DELETE, alice.plan("delete", "shared")))
    attempts = {
        (method, name): await bob.account.xrpc.procedure(
            method.nsid, alice.body(method.nsid, draft) | {"repo": repo}
        )
        for method, draft in writes
        for name, repo in (("DID", alice.did), ("handle", alice.account.handle))
    }
    if not any(reply.ok for reply in attempts.values()):
        await expect_state(ctx, "untouched", alice, note="the repository that was named")
        await expect_state(ctx, "untouched", bob, note="the caller's own repository")
    controls = {method: await alice.send_valid(method.nsid, draft) for method, draft in writes}
    for (method, name), reply in attempts.items():
        ctx.expect_refused("refused", reply, control=controls[method], note=f"{method}, by {name}")
