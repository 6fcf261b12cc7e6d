"""Bounded readings of the stream, and the ones that every run takes."""

from collections.abc import Callable
from dataclasses import dataclass, field

from atcontract.client.event import Event
from atcontract.client.firehose import Subscription, subscribe
from atcontract.handwritten.kit.stream import NEEDS_STREAM
from atcontract.runner.dsl import Context, Exchange, fixture

# A reading stops at these, so that it costs the same on a server of any size.
SAMPLE_EVENTS = 200
SAMPLE_BYTES = 16 * 2**20
MAX_SEQ = 2**53 - 1


@dataclass
class Capture:
    """The frames that one connection brought, and why there are no more."""

    handshake: Exchange
    events: list[Event] = field(default_factory=list)
    # The server closed the connection.
    ended: bool = False
    # We stopped at one of our own limits.
    full: bool = False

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

    @property
    def cut_off(self) -> bool:
        return self.ended or self.error is not None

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


async def take(
    subscription: Subscription,
    within: float,
    enough: Enough | None = None,
    *,
    limit: int = SAMPLE_EVENTS,
    did: str | None = None,
) -> Capture:
    """Read at most `limit` frames. With `did`, other accounts' events are counted but not kept."""
    captured, frames, size = Capture(subscription.socket.handshake), 0, 0
    async for event in subscription.events(within):
        frames += 1
        if did is None or event.did in (did, None):
            captured.events.append(event)
            size += len(event.data)
            if enough and enough(captured):
                break
        if frames >= limit or size >= SAMPLE_BYTES:
            captured.full = True
            break
    captured.ended = subscription.ended
    return captured


async def capture(
    ctx: Context, cursor: int | None, within: float, enough: Enough | None = None
) -> Capture:
    async with subscribe(ctx.xrpc, cursor) as subscription:
        return await take(subscription, within, enough)


async def capture_refusal(ctx: Context, cursor: int) -> Capture:
    """The answer to a cursor that should be refused, and whether the connection then ends."""
    async with subscribe(ctx.xrpc, cursor) as subscription:
        answer = await take(subscription, ctx.settings.timeout, lambda r: r.error or r.seqs)
        if answer.error:
            after = await take(subscription, ctx.settings.timeout, limit=1)
            answer.events += after.events
            answer.ended = after.ended
    return answer


@fixture(NEEDS_STREAM)
async def oldest(ctx: Context) -> Capture:
    """The start of what the server retains."""
    return await capture(ctx, 0, ctx.settings.idle_window)


@fixture(NEEDS_STREAM)
async def newest(ctx: Context) -> Capture:
    """What happens on the server during the idle window."""
    return await capture(ctx, None, ctx.settings.idle_window)


@fixture(NEEDS_STREAM)
async def far_future(ctx: Context) -> Capture:
    return await capture_refusal(ctx, MAX_SEQ)
