"""Compare and swap: swapCommit and swapRecord, on every method that takes them."""

import asyncio
from typing import Any

from atcontract.client.endpoints import APPLY_WRITES, CREATE_RECORD, DELETE_RECORD, PUT_RECORD
from atcontract.handwritten.checks.repository.ledger import WAYS, Ledger, Write, way_name
from atcontract.handwritten.checks.repository.readback import expect_state
from atcontract.runner.dsl import Context, Exchange, Needs, Skip, check, must, should

_RACERS = 4
SWAP = [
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


async def _head_after(ledger: Ledger, reply: Exchange) -> str:
    head = reply.get("commit", "cid")
    return head if isinstance(head, str) else (await ledger.account.head())[0]


async def _swap(
    ctx: Context,
    ledger: Ledger,
    method: str,
    write: Write,
    wrong: dict[str, dict[str, Any]],
    right: dict[str, Any],
) -> Exchange:
    """Send a write with each wrong swap, then with the right one as the control."""
    way = way_name(method, write.action)
    refused = {}
    for case, swap in wrong.items():
        reply = await ledger.send(method, write, **swap)
        if reply.ok:
            ctx.expect_refused("stale", reply, control=None, note=f"{way} with {case}")
            return reply
        refused[f"{way} with {case}"] = reply
    await expect_state(ctx, "unchanged", ledger, note=f"after a refused {way}")
    control = await ledger.send(method, write, **right)
    if not control.ok:
        await ledger.settle(write)
        await _excuse(ctx, ledger, control, right.get("swapCommit"))
    ctx.expect_ok("current", control, note=f"{way} with {' and '.join(right)}")
    for note, reply in refused.items():
        if ctx.expect_refused("stale", reply, control=control, note=note):
            ctx.expect_refused("named", reply, control=control, error="InvalidSwap", note=note)
    return control


async def _excuse(ctx: Context, ledger: Ledger, refusal: Exchange, head: str | None) -> None:
    await ctx.need_served(refusal)
    account = ledger.account
    if head and not account.created and (await account.head())[0] != head:
        raise Skip("something else wrote to the account meanwhile: supply a quieter one")


@check(
    "repo.swap.commit",
    tier=1,
    mode="mutate",
    authority="spec",
    rationale="A client that sends swapCommit relies on it to protect changes it has not seen.",
    expectations=SWAP,
    requires=Needs(accounts=["alice"], endpoints=[CREATE_RECORD]),
)
async def swap_commit(ctx: Context) -> None:
    """Every write method honours swapCommit."""
    ledger = await Ledger.open(ctx)
    heads = [
        await _head_after(
            ledger, (await ledger.send(CREATE_RECORD, ledger.plan("create", key))).require()
        )
        for key in (PUT_RECORD, DELETE_RECORD, APPLY_WRITES)
    ]
    for number, (method, action) in enumerate(WAYS):
        write = ledger.plan(action, f"new{number}" if action == "create" else method)
        wrong = {"the previous commit as swapCommit": {"swapCommit": heads[-2]}}
        with ctx.attempt():
            reply = await _swap(ctx, ledger, method, write, wrong, {"swapCommit": heads[-1]})
            if (head := await _head_after(ledger, reply)) != heads[-1]:
                heads.append(head)


@check(
    "repo.swap.record",
    tier=1,
    mode="mutate",
    authority="spec",
    rationale="Two devices that edit one profile lose an edit unless the second is refused.",
    expectations=SWAP,
    requires=Needs(accounts=["alice"], endpoints=[PUT_RECORD]),
)
async def swap_record(ctx: Context) -> None:
    """putRecord and deleteRecord honour swapRecord."""
    ledger = await Ledger.open(ctx)
    plan = ledger.plan
    neighbour = plan("create", "neighbour")
    old = {rkey: plan("create", rkey) for rkey in ("edited", "removed", "both")}
    await ledger.stock(neighbour, *old.values())
    await ledger.stock(*(plan("update", rkey) for rkey in old))
    stale, _ = await ledger.account.head()

    def wrong_for(write: Write) -> dict[str, dict[str, Any]]:
        return {
            "an earlier version as swapRecord": {"swapRecord": str(old[write.rkey or ""].cid)},
            "another record as swapRecord": {"swapRecord": str(neighbour.cid)},
        }

    def right_for(write: Write) -> dict[str, Any]:
        return {"swapRecord": ledger.cids().get(write.path)}

    write = plan("update", "edited")
    null = {"a null swapRecord, which asks for an empty key": {"swapRecord": None}}
    await _swap(ctx, ledger, PUT_RECORD, write, wrong_for(write) | null, right_for(write))
    write = plan("create", "absent")
    wrong = {"a CID as swapRecord": {"swapRecord": str(neighbour.cid)}}
    await _swap(ctx, ledger, PUT_RECORD, write, wrong, right_for(write))
    write = plan("delete", "removed")
    reply = await _swap(ctx, ledger, DELETE_RECORD, write, wrong_for(write), right_for(write))

    for method, write in (
        (PUT_RECORD, plan("update", "both")),
        (DELETE_RECORD, plan("delete", "both")),
    ):
        head = await _head_after(ledger, reply)
        if head == stale:
            return
        right = right_for(write) | {"swapCommit": head}
        wrong_pairs = {
            "only swapRecord right": right | {"swapCommit": stale},
            "only swapCommit right": right | {"swapRecord": str(neighbour.cid)},
        }
        reply = await _swap(ctx, ledger, method, write, wrong_pairs, right)


@check(
    "repo.swap.race",
    tier=1,
    mode="mutate",
    authority="spec",
    rationale="A swap that is compared outside the write's transaction fails just when it matters.",
    expectations=[
        must("one-winner", "Of writes racing on one swap, at most one succeeds.", cites="REPO-35"),
        must("winner-stored", "The write that wins a swap is the one stored.", cites="REPO-35"),
    ],
    requires=Needs(accounts=["alice"], endpoints=[PUT_RECORD]),
)
async def swap_race(ctx: Context) -> None:
    """Only one of several simultaneous swaps wins."""
    ledger = await Ledger.open(ctx)
    await ledger.stock(contested := ledger.plan("create", "contested"))

    async def race(method: str, writes: list[Write], **swap: str) -> None:
        note = f"{len(writes)} of {way_name(method, writes[0].action)} with one {next(iter(swap))}"
        replies = await asyncio.gather(*(ledger.send(method, write, **swap) for write in writes))
        winners = [reply for reply in replies if reply.ok]
        if winners and ctx.expect("one-winner", len(winners), equals=1, on=winners[-1], note=note):
            await expect_state(ctx, "winner-stored", ledger, note=note)

    edits = [ledger.plan("update", "contested") for _ in range(_RACERS)]
    await race(PUT_RECORD, edits, swapRecord=str(contested.cid))
    for method in (CREATE_RECORD, APPLY_WRITES):
        head, _ = await ledger.account.head()
        creates = [ledger.plan("create", f"{method}{number}") for number in range(_RACERS)]
        await race(method, creates, swapCommit=head)
