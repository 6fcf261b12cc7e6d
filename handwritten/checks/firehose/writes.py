"""Each write appears on the stream, once and as it was made."""

from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from atcontract.client.event import Event
from atcontract.handwritten.checks.firehose.chain import CLOCK_DRIFT, OUT_OF_ORDER
from atcontract.handwritten.checks.firehose.own_writes import OwnWrites, own_writes, shows
from atcontract.handwritten.checks.firehose.rules import write_check
from atcontract.handwritten.checks.firehose.varied_writes import SentWrite
from atcontract.handwritten.kit.accounts import need_disposable
from atcontract.handwritten.kit.events import EventContext
from atcontract.protocol.mst_build import Op
from atcontract.protocol.syntax import is_tid
from atcontract.protocol.tid import tid_time
from atcontract.runner.dsl import Context, divergence, must, should

_DELIVERY = [
    must("announced", "Each write is broadcast as a #commit.", cites="SYNC-14"),
    should("once", "No write is broadcast twice.", cites="SYNC-14"),
    must(
        "ops",
        "A #commit's ops are those of the write, with its CIDs.",
        cites=["SYNC-22", "SYNC-23"],
    ),
    should("prev", "An op's prev is the record that it replaced.", cites="SYNC-24"),
    must("same-commit", "A write's #commit is the commit that it returned.", cites="SYNC-14"),
    must("refusals-unseen", "A refused write is not broadcast.", cites="SYNC-14"),
]
# An account that was just created or reactivated may still have one #sync on its way.
_STRAY_SYNCS = 2


@write_check(
    "firehose.write.delivered",
    rationale="The network knows only what the stream says. A write that is missing from it, or "
    "misdescribed, exists on this server alone.",
    expectations=[
        *_DELIVERY,
        should("rev-is-now", "A new commit's rev is the present time.", cites="SYNC-02"),
    ],
)
async def delivered(ctx: Context) -> None:
    """Every kind of write is broadcast exactly once."""
    own = await ctx.use(own_writes)
    _expect_delivered(ctx, own, racing=False)
    if own.last and own.last.rev and is_tid(own.last.rev):
        dated, reply = tid_time(own.last.rev), own.writes[-1].reply
        # By the server's own clock, if it tells.
        now = reply.date or datetime.fromtimestamp(reply.received_at, UTC)
        near = abs(dated - now) <= CLOCK_DRIFT
        EventContext(ctx, own.last).judge("rev-is-now", near, f"about {now}", f"a rev for {dated}")


@write_check(
    "firehose.write.racing",
    rationale="Apps write from several places at once. A server that sequences those commits "
    "outside the repository's lock loses some, or sends them in an order that relays discard.",
    expectations=[
        *(replace(each, intermittent=True) for each in _DELIVERY),
        must(
            "in-order",
            "Racing commits arrive in the order of their revs.",
            cites="SYNC-01",
            kind=OUT_OF_ORDER,
            intermittent=True,
        ),
    ],
)
async def racing(ctx: Context) -> None:
    """Concurrent writes are each broadcast once, in commit order."""
    own = await ctx.use(own_writes)
    need_disposable(own.account)
    if not any(event.type == "#commit" for event in own.events):
        ctx.unevaluated("announced", "needs writes to reach the firehose at all")
        return
    _expect_delivered(ctx, own, racing=True)
    raced = [e for e in own.events if any(w.racing and shows(e, w) for w in own.writes)]
    if revs := [*dict.fromkeys(event.rev for event in raced if event.rev)]:
        ctx.expect("in-order", revs, equals=sorted(revs), on=raced[0].handshake)


@write_check(
    "firehose.write.no-resync",
    authority="reference",
    rationale="A #sync can make consumers refetch the whole repository.",
    expectations=[
        divergence(
            "no-sync", "Ordinary writes bring no #sync.", cites="reference:sync-on-reset-only"
        )
    ],
)
async def no_resync(ctx: Context) -> None:
    """Ordinary writes are not followed by #sync events."""
    own = await ctx.use(own_writes)
    if own.last:
        syncs = sum(event.type == "#sync" for event in own.events)
        actual = f"{syncs} among {len(own.writes)} writes"
        EventContext(ctx, own.last).judge("no-sync", syncs <= _STRAY_SYNCS, "no #sync", actual)


def _expect_delivered(ctx: Context, own: OwnWrites, *, racing: bool) -> None:
    for write in (write for write in own.writes if write.racing == racing):
        events = [event for event in own.events if shows(event, write)]
        found = ", ".join(map(str, events)) or "none"
        seen: dict[str, Any] = {"actual": found, "on": write.reply, "note": write.name}
        if ctx.judge("announced", bool(events), expected="a #commit", **seen):
            ctx.judge("once", len(events) == 1, expected="one #commit", **seen)
            _expect_event(ctx, write, events[0])
    # Absence shows only once a later write has arrived.
    for write in (write for write in own.refused if write.racing == racing and own.last):
        shown = [str(event) for event in own.events if shows(event, write)]
        ctx.expect("refusals-unseen", shown, equals=[], on=write.reply, note=write.name)


def _expect_event(ctx: Context, write: SentWrite, event: Event) -> None:
    about: dict[str, Any] = {"on": write.reply, "note": f"{write.name}, seen as {event}"}
    wanted = {op.path: op for op in write.ops}
    # A server may put writes that arrive together into one commit.
    listed = [op for op in event.ops if not write.racing or str(op.get("path")) in wanted]
    found = [f"{op.get('action')} {op.get('path')} {op.get('cid') or 'null'}" for op in listed]
    ctx.expect("ops", sorted(found), equals=sorted(map(_spelled, write.ops)), **about)
    for op in listed:
        if op.get("prev") and (made := wanted.get(str(op.get("path")))) and made.prev:
            ctx.expect("prev", str(op["prev"]), equals=str(made.prev), **about)
    if returned := write.reply.get("commit", "cid"):
        announced = str(event.payload.get("commit")), event.rev
        answered = returned, write.reply.get("commit", "rev")
        ctx.expect("same-commit", announced, equals=answered, **about)


def _spelled(op: Op) -> str:
    action = "delete" if op.cid is None else "update" if op.prev else "create"
    return f"{action} {op.path} {op.cid or 'null'}"
