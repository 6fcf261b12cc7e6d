"""What the lifecycle checks have in common."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from atcontract.client.event import Event
from atcontract.client.firehose import Feed, Firehose, Match
from atcontract.handwritten.firehose.stream import stream
from atcontract.runner.dsl import Account, Context, Exchange, Inconclusive, Skip, fixture

Step = Callable[[], Awaitable[Exchange]]


def lexicon(method: str) -> str:
    """The citation of a method such as `server.deleteAccount`."""
    return f"lexicon:com.atproto.{method}#main"


@fixture()
async def bystander(ctx: Context) -> Account:
    """An account that stays active. Using it first shows that the run may create accounts."""
    ctx.need_mode("lifecycle")
    return await ctx.new_account()


async def reversibly(
    ctx: Context, id: str, change: Step, undo: Step, *, remedy: str
) -> Callable[[], Awaitable[bool]]:
    """Make a change that is undone however the check ends, and judge the undoing as `id`.

    Returns a way to undo it sooner, which tells whether that worked.
    """
    # Shielded, as an abandoned request could reach the server after the one that undoes it.
    sending = asyncio.ensure_future(change())
    undone = False

    async def undo_once() -> bool:
        nonlocal undone
        (sent,) = await asyncio.gather(sending, return_exceptions=True)
        if undone or (isinstance(sent, Exchange) and 400 <= sent.status < 500):
            return True
        with ctx.attempt(id):
            try:
                reply = await undo()
            except Inconclusive as problem:
                raise Inconclusive(f"{problem}; {remedy}") from problem
            undone = reply.ok
            # After a 5xx it is undone in case it was made, which shows nothing.
            if not isinstance(sent, Exchange) or sent.ok:
                ctx.expect_ok(id, reply, note=remedy)
        return undone

    ctx.defer(undo_once)
    (await asyncio.shield(sending)).require()
    return undo_once


@dataclass
class Watch:
    """Judges events where there is a firehose, and leaves them unevaluated where there is none."""

    ctx: Context
    _firehose: Firehose | Skip
    _mark: int = 0
    _feed: Feed | None = None

    @classmethod
    async def begin(cls, ctx: Context) -> "Watch":
        try:
            firehose = await ctx.use(stream)
        except Skip as missing:
            return cls(ctx, missing)
        return cls(ctx, firehose, firehose.mark())

    def follow(self, did: str) -> None:
        if isinstance(self._firehose, Firehose):
            self._feed = self._firehose.follow(did, since=self._mark)

    @property
    def feed(self) -> Feed:
        if self._feed is None:
            raise Skip(str(self._firehose))
        return self._feed

    async def settled(self, writer: Account) -> Event | None:
        """Let earlier events arrive, and return the last, so that a later one can be told apart."""
        try:
            await self.feed.drain(writer)
        except Skip as problem:
            self._firehose, self._feed = problem, None
            return None
        return next(reversed(self.feed.events), None)

    async def expect(
        self, id: str, wanted: str, match: Match, *, after: Event | None = None
    ) -> Event | None:
        """Wait for an event, which has to follow `after`."""
        with self.ctx.attempt(id):
            start = after.number if after else 0
            event = await self.feed.wait(lambda each: each.number > start and match(each))
            seen = describe([each for each in self.feed.events if each.number > start])
            self.ctx.judge(id, event is not None, expected=wanted, actual=seen, on=self.handshake)
            return event
        return None

    @property
    def handshake(self) -> Exchange | None:
        return next((event.handshake for event in self.feed.events), None)


def of_type(*types: str) -> Match:
    return lambda event: event.type in types


def is_active(active: bool) -> Match:
    return lambda event: event.type == "#account" and event.payload.get("active") is active


def describe(events: list[Event]) -> str:
    def one(event: Event) -> str:
        shown = [name for name in ("active", "status", "handle", "rev") if name in event.payload]
        fields = ", ".join(f"{name} {event.payload[name]}" for name in shown)
        return f"{event.type} ({fields})" if fields else str(event.type)

    return ", ".join(map(one, events)) or "no event for the account"
