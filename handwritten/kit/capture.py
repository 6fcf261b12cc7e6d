"""Bounded readings of the stream, and the ones that every run takes."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from math import inf
from typing import Literal

from atcontract.client.endpoints import DESCRIBE_SERVER
from atcontract.client.event import Event
from atcontract.client.firehose import Subscription, subscribe
from atcontract.handwritten.kit.stream import MAX_SEQ, NEEDS_STREAM, frame_delay
from atcontract.runner.dsl import Context, Exchange, fixture

# A reading stops at these, so that it costs the same on a server of any size.
SAMPLE_EVENTS = 200
SAMPLE_BYTES = 16 * 2**20
# A replay may take this many idle windows to start, as the server reads its store first.
_REPLAY_START = 20
# Seconds enough to read a frame that has arrived.
_ALREADY_HERE = 0.002
# This many bytes on a quiet stream are a frame on its way, and not only pings.
_PART_OF_A_FRAME = 4096
# A link or a gateway can end any one connection, so an ending counts only on this many in a row.
_CONNECTIONS = 3
# The close code of a connection that ended with no close frame.
NO_CLOSE_FRAME = 1006


@dataclass
class Capture:
    """The frames that one connection brought, and why there are no more."""

    handshake: Exchange
    events: list[Event] = field(default_factory=list)
    # The server closed the connection.
    ended: bool = False
    # We stopped at one of our own limits.
    full: bool = False
    close_code: int | None = None
    # The seqs that came a second time, whoever's events they were.
    repeated: list[int] = field(default_factory=list)

    @property
    def sequenced(self) -> list[Event]:
        return [event for event in self.events if event.seq is not None]

    @property
    def seqs(self) -> list[int]:
        return [event.seq for event in self.events if event.seq is not None]

    @property
    def error(self) -> Event | None:
        return next((event for event in self.events if event.is_error), None)

    @property
    def outdated(self) -> bool:
        """Whether the server says that the cursor is older than what it keeps."""
        return "OutdatedCursor" in (e.get("name", str) for e in self.events if e.type == "#info")

    def has_expired(self, cursor: int) -> bool:
        """Whether the server says so, and does not go on to send events from before the cursor."""
        return self.outdated and min(self.seqs, default=cursor) >= cursor

    @property
    def cut_off(self) -> bool:
        return self.ended or self.error is not None

    @property
    def dropped(self) -> bool:
        """Whether it ended in a way that need not be the server's doing."""
        return self.ended and (self.error is None or self.close_code == NO_CLOSE_FRAME)

    @property
    def readable(self) -> bool:
        return not any(event.problem for event in self.events)

    @property
    def ending(self) -> str:
        """Why there is no more, in words."""
        if self.error:
            return str(self.error)
        return "the connection closed" if self.ended else "nothing more in time"


Enough = Callable[[Capture], object]
# brief:   one idle window in all, however much arrives
# idle:    until the stream is idle
# replay:  the same, with longer for the first events
# patient: for frames that have to come, until --timeout passes without one
Wait = Literal["brief", "idle", "replay", "patient"]


async def _next_event(ctx: Context, subscription: Subscription, least: float) -> Event | None:
    """None if the stream stays silent for `least` seconds, and longer than the link explains."""
    connection = subscription.socket.connection
    while True:
        moved = connection.moved
        event = await subscription.next(least)
        if not (event or subscription.ended):
            event = await subscription.next(2 * (await ctx.use(frame_delay) or 0))
        if not (event or subscription.ended):
            # The link may be slower now than when it was measured.
            await ctx.xrpc.query(DESCRIBE_SERVER)
            event = await subscription.next(_ALREADY_HERE)
        if event or subscription.ended or connection.moved - moved < _PART_OF_A_FRAME:
            return event


async def take(
    ctx: Context,
    subscription: Subscription,
    wait: Wait,
    enough: Enough | None = None,
    *,
    limit: int = SAMPLE_EVENTS,
    did: str | None = None,
    up_to: Callable[[], float] = lambda: inf,
) -> Capture:
    """Read at most `limit` frames, and none past the seq that `up_to` gives by then.

    With `did`, other accounts' events are counted but not kept.
    """
    captured, frames, size = Capture(subscription.socket.handshake), 0, 0
    window, started = ctx.settings.idle_window, time.monotonic()
    seen: set[int] = set()
    while True:
        least = ctx.settings.timeout if wait == "patient" else window
        if wait == "replay" and len(captured.seqs) < 2:
            least = window * _REPLAY_START
        if (event := await _next_event(ctx, subscription, least)) is None:
            break
        frames += 1
        if event.seq in seen:
            captured.repeated.append(event.seq)
        elif event.seq is not None:
            seen.add(event.seq)
        if did is None or event.did in (did, None):
            captured.events.append(event)
            size += len(event.data)
            if enough and enough(captured):
                break
        if (event.seq or 0) >= up_to():
            break
        if frames >= limit or size >= SAMPLE_BYTES:
            captured.full = True
            break
        if wait == "brief":
            delay = await ctx.use(frame_delay) or 0
            if time.monotonic() - started > window + 2 * delay:
                break
    captured.ended, captured.close_code = subscription.ended, subscription.socket.close_code
    return captured


async def listen(
    ctx: Context, cursor: int | None, read: Callable[[Subscription], Awaitable[Capture]]
) -> Capture:
    """What `read` gets from a new connection. If that is dropped, it starts again on another."""
    for _ in range(_CONNECTIONS):
        async with subscribe(ctx.xrpc, cursor) as subscription:
            captured = await read(subscription)
        if not captured.dropped:
            break
    return captured


async def capture(
    ctx: Context, cursor: int | None, wait: Wait, enough: Enough | None = None
) -> Capture:
    return await listen(ctx, cursor, lambda subscription: take(ctx, subscription, wait, enough))


def has_answer(captured: Capture) -> bool:
    return bool(captured.error or captured.seqs)


async def capture_refusal(ctx: Context, cursor: int) -> Capture:
    """The answer to a cursor that should be refused, and whether the connection then ends."""

    async def read(subscription: Subscription) -> Capture:
        answer = await take(ctx, subscription, "patient", has_answer)
        if not answer.error:
            return answer
        after = await take(ctx, subscription, "patient", limit=1)
        return replace(after, events=answer.events + after.events)

    return await listen(ctx, cursor, read)


@fixture(NEEDS_STREAM)
async def oldest(ctx: Context) -> Capture:
    """The start of what the server retains."""
    return await capture(ctx, 0, "replay")


@fixture(NEEDS_STREAM)
async def newest(ctx: Context) -> Capture:
    """What happens on the server for a moment."""
    return await capture(ctx, None, "brief")


@fixture(NEEDS_STREAM)
async def far_future(ctx: Context) -> Capture:
    return await capture_refusal(ctx, MAX_SEQ)
