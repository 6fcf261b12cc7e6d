"""Replaying past events from a cursor."""

import asyncio

from atcontract.client.event import Event
from atcontract.handwritten.checks.firehose.own_writes import OwnWrites, own_writes
from atcontract.handwritten.checks.firehose.rules import stream_check, write_check
from atcontract.handwritten.kit.capture import Capture, capture, has_answer, newest, oldest
from atcontract.runner.dsl import Context, Inconclusive, Skip, must, should

_REPLAYED = 20
# What identifies an event. Its time is informal, and its blocks may be rebuilt in another order.
_LASTING = ("repo", "did", "rev", "since", "commit", "prevData", "active", "status")


@stream_check(
    "firehose.cursor.replay",
    rationale="A relay that reconnects asks for what it missed. Whatever the replay skips is lost.",
    expectations=[
        must("from-zero", "Cursor 0 replays the events that are kept.", cites="STREAM-22"),
        must(
            "resumes",
            "A cursor replays every later event, with or without its own, and no earlier one.",
            cites=["STREAM-19", "STREAM-20"],
        ),
        must("caught-up", "The latest seq is not taken for a future cursor.", cites="STREAM-19"),
        should("same-events", "A seq always stands for the same event.", cites="STREAM-16"),
    ],
)
async def replay(ctx: Context) -> None:
    """Retained events can be replayed from any point."""

    async def from_zero() -> None:
        zero, one = await _from_zero_and_one(ctx)
        if (zero.seqs or zero.error or one.seqs) and zero.readable:
            expected = f"seq {one.seqs[0]} or lower, as cursor 1 gets" if one.seqs else "old events"
            actual = str(zero.sequenced[0]) if zero.seqs else zero.ending
            held = bool(zero.seqs) and not _starts_later(zero, one)
            ctx.judge("from-zero", held, expected=expected, actual=actual, on=zero.handshake)

    async def from_inside(history: Capture, index: int) -> None:
        received, got, due = await _resume(ctx, history.seqs[index : index + 1 + _REPLAYED])
        note = None if got else f"then {received.ending}"
        ctx.expect("resumes", got, equals=due, on=received.handshake, note=note)
        for note, again, original in _sent_twice(history.sequenced, received):
            ctx.expect("same-events", again, equals=original, on=received.handshake, note=note)

    async def from_first_and_middle() -> None:
        history = await ctx.use(oldest)
        if len(history.seqs) < 2:
            raise Skip("needs two past events, and cursor 0 brought fewer")
        await ctx.gather(*(from_inside(history, n) for n in {0, (len(history.seqs) - 1) // 2}))

    async def from_latest() -> None:
        # Where a relay reconnects to a quiet server. A busy one moves on before we can ask.
        history, live = await asyncio.gather(ctx.use(oldest), ctx.use(newest))
        if not (seqs := [*history.seqs, *live.seqs]):
            ctx.unevaluated("caught-up", "the server has no past events")
            return
        answer = await capture(ctx, max(seqs), "idle", has_answer)
        error = answer.error and answer.error.get("error", str)
        note = f"cursor {max(seqs)}, which the server had sent"
        ctx.expect("caught-up", error, differs_from="FutureCursor", on=answer.handshake, note=note)

    await ctx.gather(from_zero(), from_first_and_middle(), from_latest())


async def _from_zero_and_one(ctx: Context) -> tuple[Capture, Capture]:
    """Cursor 1 exposes a server that takes 0 for no cursor at all."""
    one, zero = await capture(ctx, 1, "replay", has_answer), await ctx.use(oldest)
    if _starts_later(zero, one):
        # In this order, events that expire in between cannot count against the server.
        zero = await capture(ctx, 0, "patient", has_answer)
        one = await capture(ctx, 1, "replay", has_answer)
    return zero, one


def _starts_later(zero: Capture, one: Capture) -> bool:
    return bool(one.seqs) and not (zero.seqs and zero.seqs[0] <= one.seqs[0])


async def _resume(ctx: Context, seqs: list[int]) -> tuple[Capture, list[int], list[int]]:
    """Replay from the first of these. Gives the later ones that came, and those that were due."""
    cursor, *later = seqs

    def reached(so_far: Capture) -> object:
        return so_far.error or max(so_far.seqs, default=0) >= later[-1]

    received = await capture(ctx, cursor, "patient", reached)
    if received.has_expired(cursor) or received.full or not received.readable:
        raise Skip("the events had expired, or could not be read, when they were asked for again")
    got = [seq for seq in received.seqs if seq != cursor and seq <= later[-1]]
    if got != later:
        # Events also vanish for good reasons: they expire, or their account is deleted.
        kept = (await capture(ctx, 0, "replay")).seqs
        if not kept or kept[0] > cursor:
            raise Skip("the events had expired when they were asked for again")
        later = [seq for seq in later if seq in kept or seq in got]
    return received, got, later


def _sent_twice(originals: list[Event], received: Capture) -> list[tuple[str, object, object]]:
    """For each seq that both have: its name, and what identifies its replayed and first event."""

    def identity(event: Event) -> object:
        fields = {name: event.payload[name] for name in _LASTING if name in event.payload}
        ops = [sorted(op.items()) for op in event.ops]
        return {"t": event.type, **fields, "ops": sorted(map(str, ops))}

    first = {event.seq: event for event in originals}
    again = (event for event in received.sequenced if event.seq in first)
    return [(f"seq {event.seq}", identity(event), identity(first[event.seq])) for event in again]


@stream_check(
    "firehose.cursor.outdated",
    rationale="A relay that was away too long has to learn that it missed events, and still get "
    "all that remain.",
    expectations=[
        must("carries-on", "An old cursor gets every retained event.", cites="STREAM-21"),
        must(
            "informs",
            "An expired cursor first gets an #info named OutdatedCursor.",
            cites="STREAM-21",
        ),
    ],
)
async def outdated(ctx: Context) -> None:
    """A cursor older than the retained events gets a notice, then all of them."""
    history = await ctx.use(oldest)
    if not history.seqs or history.seqs[0] <= 2:
        raise Skip("needs a server that has dropped its earliest events")
    received = await capture(ctx, 1, "patient", has_answer)
    if not received.readable:
        raise Skip("needs frames that can be read")
    on, start = received.handshake, history.seqs[0]
    if received.seqs and received.seqs[0] > start:
        # The window may have moved on meanwhile.
        again = await capture(ctx, 0, "replay", has_answer)
        start = again.seqs[0] if again.seqs else received.seqs[0]
    actual = str(received.sequenced[0]) if received.seqs else received.ending
    reached = bool(received.seqs) and received.seqs[0] <= start
    if not ctx.judge("carries-on", reached, expected=f"seq {start}", actual=actual, on=on):
        return
    if received.outdated or history.outdated or _starts_midway(history):
        ctx.judge(
            "informs", received.outdated, expected="#info OutdatedCursor", actual=actual, on=on
        )
    else:
        ctx.unevaluated("informs", "the server's numbering may simply start above 1")


def _starts_midway(history: Capture) -> bool:
    """Whether some account's oldest event follows a commit that is no longer there."""
    firsts = {event.did: event for event in reversed(history.sequenced)}
    return any(event.type == "#commit" and event.get("since", str) for event in firsts.values())


@write_check(
    "firehose.cursor.catches-up",
    rationale="A server switches from stored events to live ones while writes go on. That is "
    "where events get lost or repeated.",
    expectations=[
        must(
            "from-earlier",
            "A replay joins the live stream with no gap or repeat.",
            cites="STREAM-19",
            intermittent=True,
        ),
        must("from-newest", "The newest seq is a valid cursor, and leads on.", cites="STREAM-19"),
        must("from-zero", "Cursor 0 replays what is kept, then goes live.", cites="STREAM-22"),
        must("without-cursor", "A second live subscriber gets every event too.", cites="SYNC-14"),
        should("same-events", "A replayed event is the one that was sent live.", cites="STREAM-16"),
    ],
)
async def catches_up(ctx: Context) -> None:
    """Every subscriber gets the same events, wherever it started."""
    own = await ctx.use(own_writes)
    starts = {"first": "from-earlier", "middle": "from-newest", "zero": "from-zero"}
    for start, id in {**starts, "live": "without-cursor"}.items():
        with ctx.attempt(id):
            received = own.capture(start)
            got, due = await _got_and_due(ctx, own, start)
            note = None if got[-1:] == due[-1:] else f"then {received.ending}"
            ctx.expect(id, got, equals=due, on=received.handshake, note=note)
            # On a busy server, the event where the two join is seldom one of the run's own.
            if got == due:
                note = "seqs that came twice"
                ctx.expect(id, received.repeated, equals=[], on=received.handshake, note=note)
            for note, again, original in _sent_twice(own.events, received):
                ctx.expect("same-events", again, equals=original, on=received.handshake, note=note)


async def _got_and_due(ctx: Context, own: OwnWrites, start: str) -> tuple[list[int], list[int]]:
    """The seqs that a subscriber got, and those that the shared subscription shows were due."""
    received = own.capture(start)
    too_slow = received.error and received.error.get("error", str) == "ConsumerTooSlow"
    if not received.readable:
        raise Skip("needs frames that can be read")
    if start == "zero" and (received.full or too_slow):
        raise Skip("the history is too long to be read up to the run's own events")
    if received.full or too_slow:
        raise Inconclusive("the stream was too busy to be read up to the run's own events")
    if start != "zero" and received.has_expired(own.cursors[start] or 0):
        raise Skip("the run's own events had already expired")
    live = [event.seq for event in own.events if event.seq is not None]
    middle = (own.middle and own.middle.seq) or 0
    after = live[0] if start == "first" else middle
    if start == "zero":
        # A server may keep very little, so cursor 0 need only reach back to the newest event.
        after = min([middle, *received.seqs]) - 1
    resumed = start in ("first", "middle")
    got = [seq for seq in received.seqs if seq > after or (resumed and seq < after)]
    wanted = [seq for seq in live if seq > after]
    if wanted != sorted(set(wanted)):
        raise Skip("needs the live stream to be in order")
    # What only the live stream lacks is that stream's fault, and a finding elsewhere.
    got = [seq for seq in got if seq in wanted or seq <= after]
    cut_short = received.ended and not received.error and got == wanted[: len(got)] != wanted
    # Only a server that drops every connection with this cursor is to blame.
    if cut_short and (
        got or not (await capture(ctx, own.cursors[start], "idle", has_answer)).ended
    ):
        raise Inconclusive("a subscription was dropped before it had caught up")
    return got, wanted
