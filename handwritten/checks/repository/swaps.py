"""Compare and swap: swapCommit and swapRecord, on every method that takes them."""

import asyncio
from dataclasses import dataclass
from typing import Any

from atcontract.client.endpoints import CREATE_RECORD, PUT_RECORD
from atcontract.handwritten.checks.repository import repo_check
from atcontract.handwritten.kit.readback import Reading, expect_agrees, expect_state, read_list
from atcontract.handwritten.kit.writer import Draft, Method, Writer, open_writer
from atcontract.runner.dsl import Context, Exchange, Needs, Skip, divergence, must, should

_RACERS = 4
_SWAP = [
    must("current", "A write whose swap names the current state succeeds.", cites="REPO-35"),
    must("stale", "A write whose swap names another state is refused.", cites="REPO-35"),
    should(
        "named",
        "A failed swap gets InvalidSwap.",
        cites=["REPO-35", "XRPC-10"],
        kind="InvalidSwap not named",
    ),
    must("unchanged", "A failed swap changes nothing.", cites="REPO-35"),
]
Swap = dict[str, Any]


@dataclass(frozen=True)
class _Attempts:
    """One write, sent with each wrong swap and then with the right one."""

    wrong: dict[str, Exchange]
    # Both are None if a wrong swap was accepted.
    between: Reading | None = None
    right: Exchange | None = None


async def _attempt(
    writer: Writer, method: Method, draft: Draft, wrong: dict[str, Swap], right: Swap
) -> _Attempts:
    replies = {}
    for case, swap in wrong.items():
        reply = replies[f"{method} with {case}"] = await writer.send(method.nsid, draft, **swap)
        if reply.ok:
            return _Attempts(replies)
    between = await read_list(writer, writer.collection)
    reply = await _send_right(writer, method, draft, right)
    return _Attempts(replies, between if between.on.ok else None, reply)


async def _send_right(writer: Writer, method: Method, draft: Draft, swap: Swap) -> Exchange:
    reply, head = await writer.send_valid(method.nsid, draft, **swap), swap.get("swapCommit")
    if not reply.ok and head and not writer.account.created and await _head(writer) != head:
        raise Skip("something else wrote to the account meanwhile: supply a quieter one")
    return reply


async def _head(writer: Writer, latest_write: Exchange | None = None) -> str:
    head = latest_write and latest_write.get("commit", "cid")
    return head if isinstance(head, str) else (await writer.account.head())[0]


@repo_check(
    "repo.swap.commit",
    rationale="A client that sends swapCommit relies on it to protect changes it has not seen.",
    expectations=_SWAP,
    requires=Needs(accounts=["alice"], kind="disposable", endpoints=[CREATE_RECORD]),
)
async def swap_commit(ctx: Context) -> None:
    """Every write method honours swapCommit."""
    writer = await open_writer(ctx)
    drafts = {method: writer.plan(method.action, method.name) for method in Method}
    await writer.prepare(*(writer.plan("create", m.name) for m in Method if m.action != "create"))
    previous = await _head(writer)
    latest: Exchange | None = (
        await writer.send(CREATE_RECORD, writer.plan("create", "new"))
    ).require()
    stale = {m: await writer.send(m.nsid, d, swapCommit=previous) for m, d in drafts.items()}
    if any(reply.ok for reply in stale.values()):
        latest = None
    else:
        await expect_state(ctx, "unchanged", writer, note="after refused writes by each method")
    for method, reply in stale.items():
        with ctx.attempt():
            right = None
            if not reply.ok:
                swap = {"swapCommit": await _head(writer, latest)}
                latest = right = await _send_right(writer, method, drafts[method], swap)
                await ctx.need_served(right)
                ctx.expect_ok("current", right, note=f"{method} with the latest commit")
            note = f"{method} with the previous commit as swapCommit"
            if ctx.expect_refused("stale", reply, control=right, note=note):
                ctx.expect("named", reply.error, equals="InvalidSwap", on=reply, note=note)


@repo_check(
    "repo.swap.record",
    rationale="Two devices that edit one profile lose an edit unless the second is refused.",
    expectations=[
        *_SWAP,
        divergence(
            "null",
            "A null swapRecord asks for an empty key, so it fails over a record.",
            cites="reference:null-swap-record",
        ),
    ],
    requires=Needs(accounts=["alice"], kind="disposable", endpoints=[PUT_RECORD]),
)
async def swap_record(ctx: Context) -> None:
    """putRecord and deleteRecord honour swapRecord."""
    writer = await open_writer(ctx)
    neighbour = writer.plan("create", "neighbour")
    old = {rkey: writer.plan("create", rkey) for rkey in ("edited", "removed", "both")}
    await writer.prepare(neighbour, *old.values())
    await writer.prepare(*(writer.plan("update", rkey) for rkey in old))
    stale, tried = await _head(writer), _Attempts({})
    for method, rkey in (
        (Method.PUT_OVER, "edited"),
        (Method.PUT, "absent"),
        (Method.DELETE, "removed"),
        (Method.PUT_OVER, "both"),
        (Method.DELETE, "both"),
    ):
        draft = writer.plan(method.action, rkey)
        right: Swap = {"swapRecord": writer.cids().get(draft.path)}
        wrong: dict[str, Swap] = {"another record as swapRecord": {"swapRecord": neighbour.cid}}
        if rkey == "both":
            right["swapCommit"] = await _head(writer, tried.right)
            if right["swapCommit"] == stale:
                break
            wrong = {
                "only swapRecord right": right | {"swapCommit": stale},
                "only swapCommit right": right | {"swapRecord": neighbour.cid},
            }
        elif rkey in old:
            wrong["an earlier version as swapRecord"] = {"swapRecord": old[rkey].cid}
        tried = await _attempt(writer, method, draft, wrong, right)
        if tried.between:
            expect_agrees(ctx, "unchanged", tried.between, f"after a refused {method}")
        if tried.right:
            await ctx.need_served(tried.right)
            ctx.expect_ok("current", tried.right, note=f"{method} with {' and '.join(right)}")
        for note, reply in tried.wrong.items():
            if ctx.expect_refused("stale", reply, control=tried.right, note=note):
                ctx.expect("named", reply.error, equals="InvalidSwap", on=reply, note=note)
    reply = await writer.send(PUT_RECORD, writer.plan("update", "neighbour"), swapRecord=None)
    control = await writer.send(PUT_RECORD, writer.plan("create", "new"), swapRecord=None)
    ctx.expect_refused("null", reply, control=control)


@repo_check(
    "repo.swap.race",
    rationale="A swap that is compared outside the write's transaction fails just when it matters.",
    expectations=[
        must(
            "one-winner",
            "Of writes racing on one swap, at most one succeeds.",
            cites="REPO-35",
            intermittent=True,
        ),
        must(
            "winner-stored",
            "The write that wins a swap is the one stored.",
            cites="REPO-35",
            intermittent=True,
        ),
    ],
    requires=Needs(accounts=["alice"], kind="disposable", endpoints=[PUT_RECORD]),
)
async def swap_race(ctx: Context) -> None:
    """Only one of several simultaneous swaps wins."""
    writer = await open_writer(ctx)
    await writer.prepare(contested := writer.plan("create", "contested"))
    for method in (Method.PUT_OVER, Method.CREATE, Method.BATCH_CREATE):
        if method is Method.PUT_OVER:
            swap, rkeys = {"swapRecord": contested.cid}, ["contested"] * _RACERS
        else:
            swap = {"swapCommit": await _head(writer)}
            rkeys = [f"{method.name}{number}" for number in range(_RACERS)]
        racers = (writer.send(method.nsid, writer.plan(method.action, k), **swap) for k in rkeys)
        winners = [reply for reply in await asyncio.gather(*racers) if reply.ok]
        note = f"{_RACERS} of {method} with one {next(iter(swap))}"
        if winners and ctx.expect("one-winner", len(winners), equals=1, on=winners[-1], note=note):
            await expect_state(ctx, "winner-stored", writer, note=note)
