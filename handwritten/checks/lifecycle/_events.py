"""Waiting for the events that announce a change to an account."""

from dataclasses import dataclass

from atcontract.client.event import Event
from atcontract.client.firehose import Feed, Firehose
from atcontract.handwritten.kit.stream import stream
from atcontract.runner.dsl import Account, Context, Skip


@dataclass
class AccountEvents:
    """Judges events where there is a firehose, and leaves them unevaluated where there is none."""

    ctx: Context
    _firehose: Firehose | Skip
    _mark: int = 0
    _feed: Feed | None = None

    @classmethod
    async def begin(cls, ctx: Context, did: str | None = None) -> "AccountEvents":
        """From now on. Where the account does not exist yet, `follow` names it later."""
        try:
            firehose = await ctx.use(stream)
        except Skip as missing:
            return cls(ctx, missing)
        return cls(ctx, firehose, firehose.mark(), firehose.follow(did) if did else None)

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
        self, id: str, *types: str, after: Event | None = None, **fields: list[object]
    ) -> Event | None:
        """Wait for an event of one of the types, with one of the values in each of the fields."""
        start = after.number if after else 0

        def fits(event: Event) -> bool:
            given = (event.payload.get(name) in values for name, values in fields.items())
            return event.number > start and event.type in types and all(given)

        with self.ctx.attempt(id):
            event, feed = await self.feed.wait(fits), self.feed.events
            wanted = " or ".join(types) + "".join(f" ({k} {v[0]})" for k, v in fields.items())
            seen = describe([each for each in feed if each.number > start])
            on = feed[0].handshake if feed else None
            self.ctx.judge(id, event is not None, expected=wanted, actual=seen, on=on)
            return event
        return None


def describe(events: list[Event]) -> str:
    def one(event: Event) -> str:
        shown = [name for name in ("active", "status", "handle", "rev") if name in event.payload]
        fields = ", ".join(f"{name} {event.payload[name]}" for name in shown)
        return f"{event.type} ({fields})" if fields else str(event.type)

    return ", ".join(map(one, events)) or "no event for the account"
