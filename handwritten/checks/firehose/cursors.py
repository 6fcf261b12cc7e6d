"""Subscriptions that replay nothing: with no cursor, or with one in the future."""

from collections.abc import AsyncIterator, Sequence

from atcontract.client.socket import UpgradeRefused
from atcontract.handwritten.checks.firehose.own_writes import own_writes
from atcontract.handwritten.checks.firehose.rules import stream_check
from atcontract.handwritten.kit.capture import (
    NO_CLOSE_FRAME,
    Capture,
    capture,
    capture_refusal,
    far_future,
    oldest,
)
from atcontract.handwritten.kit.stream import MAX_SEQ, frame_delay
from atcontract.runner.dsl import Context, Inconclusive, Skip, must, should


@stream_check(
    "firehose.cursor.absent",
    rationale="A subscriber without a cursor asks for what happens from now on. Old events make it "
    "repeat work, or notify people again.",
    expectations=[must("live-only", "With no cursor, nothing is replayed.", cites="STREAM-17")],
)
async def absent(ctx: Context) -> None:
    """Without a cursor, the stream starts at the present."""

    def judge(received: Capture, old: Sequence[object]) -> None:
        actual = f"events that had been sent before it connected: seq {old}"
        ctx.judge("live-only", not old, expected="new events", actual=actual, on=received.handshake)

    async def by_reading() -> None:
        # An event may be in flight as a subscriber connects, but not for two of them in turn.
        first = await capture(ctx, None, "idle", lambda received: len(received.seqs) > 1)
        if len(first.seqs) > 1:
            second = await capture(ctx, None, "idle", lambda received: received.seqs)
            judge(second, [seq for seq in second.seqs if seq == first.seqs[0]])
        elif len((await ctx.use(oldest)).seqs) > 1 and first.readable and not first.ended:
            judge(first, [])
        else:
            ctx.unevaluated("live-only", "the server has no past events to replay")

    async def by_writing() -> None:
        if not ctx.allows("mutate"):
            return
        own = await ctx.use(own_writes)
        received, present = own.capture("live"), own.middle and own.middle.seq
        judge(received, [seq for seq in received.seqs if seq < (present or 0)])

    await ctx.gather(by_reading(), by_writing(), ctx.use(oldest))


@stream_check(
    "firehose.cursor.future",
    rationale="After a server loses its sequence, this error is how a relay finds out. Otherwise "
    "it waits for ever, or discards everything as old.",
    expectations=[
        must("refused", "A cursor past the newest event gets an error frame.", cites="STREAM-18"),
        must("named", "The error for a cursor in the future is FutureCursor.", cites="STREAM-18"),
        must(
            "closes",
            "The server closes the stream after FutureCursor.",
            cites="STREAM-18",
        ),
        should(
            "close-frame",
            "The server ends the stream with a close frame, not by dropping the connection.",
            cites="STREAM-10",
        ),
    ],
)
async def future(ctx: Context) -> None:
    """A cursor in the future is refused."""
    try:
        await ctx.use(far_future)
    except UpgradeRefused as refusal:
        await ctx.use(oldest)
        reply = refusal.exchange
        ctx.judge("refused", False, expected="an error frame", actual=reply.summary, on=reply)
        return
    async for received in _future_answers(ctx):
        if not received.readable:
            raise Skip("needs frames that can be read")
        if received.seqs and received.seqs[0] >= MAX_SEQ:
            raise Skip("the server's sequence numbers are already past the largest safe cursor")
        on, error, events = received.handshake, received.error, received.events
        actual = str(events[0]) if events else received.ending
        ctx.judge("refused", error is not None, expected="an error frame", actual=actual, on=on)
        if error:
            ctx.expect("named", error.payload.get("error"), equals="FutureCursor", on=on)
            then = "an open connection" if events[-1] is error else str(events[-1])
            closed = received.ended
            if ctx.judge("closes", closed, expected="a closed connection", actual=then, on=on):
                ctx.expect("close-frame", received.close_code, differs_from=NO_CLOSE_FRAME, on=on)


async def _future_answers(ctx: Context) -> AsyncIterator[Capture]:
    """To the largest cursor and, if that went well, to one just ahead of the stream."""
    answer = await ctx.use(far_future)
    if not (answer.events or answer.ended or await _frames_arrive(ctx)):
        raise Inconclusive(
            "no cursor brought any frame: the server ignores cursors, or frames are very late"
        )
    yield answer
    if ctx.allows("mutate") and not ctx.has_broken():
        last = (await ctx.use(own_writes)).last
        # Sequence numbers may be timestamps, so only a multiple is safely ahead.
        if last and last.seq and (near := 2 * last.seq + 100_000) < MAX_SEQ:
            yield await capture_refusal(ctx, near)


async def _frames_arrive(ctx: Context) -> bool:
    """Silence is the server's doing only if other frames do get through."""
    if await ctx.use(frame_delay) is not None:
        return True
    return ctx.allows("mutate") and (await ctx.use(own_writes)).last is not None
