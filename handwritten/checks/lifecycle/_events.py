"""Waiting for the events that announce a change to an account."""

from dataclasses import dataclass

from atcontract.client.event import Event
from atcontract.client.firehose import Feed, Firehose, Match
from atcontract.handwritten.kit.stream import stream
from atcontract.runner.dsl import Account, Context, Exchange, Skip


@dataclass
class AccountEvents:
    """Judges events where there is a firehose, and leaves them unevaluated where there is none."""

    ctx: Context
    _firehose: Firehose | Skip
    _mark: int = 0
    _feed: Feed | None = None

    @classmethod
    async def begin(cls, ctx: Context) -> "AccountEvents":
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

    async def catch_up(self, writer: Account) -> Event | None:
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
