"""The run's own writes, as the shared subscription and several others saw it."""

import asyncio
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace
from math import inf

from atcontract.client.endpoints import CREATE_RECORD, SUBSCRIBE_REPOS
from atcontract.client.event import Event
from atcontract.client.firehose import Feed, Subscription, subscribe
from atcontract.client.tasks import cancel_all
from atcontract.handwritten.checks.firehose.varied_writes import SentWrite, VariedWrites
from atcontract.handwritten.kit.capture import Capture, take
from atcontract.handwritten.kit.stream import stream
from atcontract.handwritten.kit.writer import Writer
from atcontract.runner.dsl import Account, BrokenPrerequisite, Context, Needs, fixture

NEEDS_WRITES = Needs(endpoints=[SUBSCRIBE_REPOS, CREATE_RECORD])
# Frames read in search of the run's own: from a recent cursor, and from the oldest event.
_RECENT_FRAMES = 100_000
_HISTORY_FRAMES = 3000
_RACERS = 4


@dataclass(frozen=True)
class OwnWrites:
    """Writes of every kind, and the events that several subscribers got for them."""

    account: Account
    writes: list[SentWrite]
    refused: list[SentWrite]
    # The account's events on the shared subscription, from the first write to the last.
    events: list[Event]
    # The event of the last write before the race, and that of the very last write.
    middle: Event | None
    last: Event | None
    # Connections opened around the race, by where they started: first, middle, zero or live.
    # Each kept the account's events up to the last write.
    captures: dict[str, Capture]
    cursors: dict[str, int | None]

    def capture(self, start: str) -> Capture:
        if start not in self.captures or self.last is None:
            raise BrokenPrerequisite("needs writes to reach the firehose, and a second subscriber")
        return self.captures[start]


@fixture(Needs(accounts=["alice"], endpoints=NEEDS_WRITES.endpoints))
async def own_writes(ctx: Context) -> OwnWrites:
    firehose = await ctx.use(stream)
    account = await ctx.account("alice")
    feed = firehose.follow(account.did)
    collection = ctx.collection("stream")
    writes = VariedWrites(Writer(account, collection, ctx.collection("stream")))
    opening = await writes.marker("opening")
    if account.disposable:
        await writes.one_by_one()
        await writes.in_a_deep_tree()
    else:
        await writes.a_few("opening")
    middle = await _arrival(feed, await writes.marker("middle"))
    first = next((event for event in feed.events if shows(event, opening)), None)
    cursors = {"first": first.seq if first else None, "middle": middle.seq if middle else None}
    cursors |= {"zero": 0, "live": None}
    readers: dict[str, asyncio.Task[Capture]] = {}
    closing: SentWrite | None = None
    last: Event | None = None

    def is_closing(event: Event) -> bool:
        return f"{collection}/closing" in event.paths or bool(closing and shows(event, closing))

    async def read(subscription: Subscription, limit: int) -> Capture:
        """From the moment it opens, or a busy server would drop it as too slow."""
        events: list[Event] = []
        repeated: list[int] = []
        while True:
            # Silence counts only once the last write is known to be out.
            due = last is not None
            part = await take(
                ctx,
                subscription,
                "patient",
                lambda so_far: so_far.error or is_closing(so_far.events[-1]),
                limit=limit,
                did=account.did,
                up_to=lambda: last.seq + 1 if last and last.seq else inf,
            )
            events += part.events
            repeated += part.repeated
            if due or part.cut_off or part.full or any(map(is_closing, events)):
                return replace(part, events=events, repeated=repeated)

    async with AsyncExitStack() as held:

        async def connect(start: str) -> None:
            with ctx.attempt():
                subscription = await held.enter_async_context(subscribe(ctx.xrpc, cursors[start]))
                limit = _HISTORY_FRAMES if start == "zero" else _RECENT_FRAMES
                readers[start] = asyncio.create_task(read(subscription, limit))
                held.push_async_callback(cancel_all, readers[start])

        if cursors["middle"]:
            await ctx.gather(*map(connect, ("middle", "zero", "live")))
        # A replay that catches up during the race is where servers drop or repeat events.
        replay = [connect("first")] if cursors["first"] else []
        racers = (writes.race(f"race{n}") for n in range(_RACERS if account.disposable else 0))
        await ctx.gather(*racers, *replay)
        closing = await writes.marker("closing")
        await ctx.release()
        last = await _arrival(feed, closing)
        captures = {start: await reader for start, reader in readers.items() if last}
    start, end = first.number if first else 0, last.number if last else firehose.mark()
    events = [event for event in feed.events if start <= event.number <= end]
    return OwnWrites(
        account, writes.accepted, writes.refused, events, middle, last, captures, cursors
    )


def shows(event: Event, write: SentWrite) -> bool:
    """Whether an event is about a write, even if it gets part of it wrong."""
    if event.type != "#commit":
        return False
    return (event.rev is not None and event.rev == write.reply.get("commit", "rev")) or any(
        listed.get("path") == op.path
        and (listed.get("cid") == op.cid if op.cid else listed.get("action") == "delete")
        for listed in event.ops
        for op in write.ops
    )


async def _arrival(feed: Feed, write: SentWrite) -> Event | None:
    return await feed.wait(lambda event: shows(event, write))
