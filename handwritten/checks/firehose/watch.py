"""Applies a rule to every event that a run sees."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from atcontract.client.event import Event
from atcontract.client.firehose import Firehose
from atcontract.handwritten.checks.firehose.recording import (
    SAMPLE_EVENTS,
    Recording,
    newest,
    oldest,
)
from atcontract.handwritten.checks.firehose.story import story
from atcontract.handwritten.kit.stream import stream
from atcontract.protocol.errors import ProtocolError
from atcontract.protocol.limits import LimitError
from atcontract.runner.check import Fixture
from atcontract.runner.dsl import Context, Skip


class Case:
    """One event before one check. Findings name the event and show its connection."""

    def __init__(self, ctx: Context, event: Event) -> None:
        self.ctx = ctx
        self.event = event

    def expect(self, id: str, actual: Any, about: str = "", **test: Any) -> bool:
        note = f"{about} of {self._name}" if about else self._name
        return self.ctx.expect(id, actual, **test, on=self.event.handshake, note=note)

    def judge(self, id: str, held: object, expected: str, actual: str) -> bool:
        on, note = self.event.handshake, None if held else self._name
        return self.ctx.judge(id, bool(held), expected=expected, actual=actual, on=on, note=note)

    def holds(self, id: str) -> None:
        self.ctx.holds(id)

    @contextmanager
    def verifying(self, id: str) -> Iterator[None]:
        with self.ctx.verifying(id, on=self.event.handshake, note=self._name):
            yield

    @property
    def _name(self) -> str:
        time = self.event.get("time", str)
        return f"{self.event}, dated {time}" if time else str(self.event)


Rule = Callable[[Case], None]


async def watch(ctx: Context, rule: Rule) -> None:
    """Judge a sample of the stream and, until the run ends, all that the run itself causes."""
    await watch_in_order(ctx, lambda: rule)


async def watch_in_order(ctx: Context, new_rule: Callable[[], Rule]) -> None:
    """For a rule with a memory. Each instance sees an account's events in order, with no gap."""

    async def sample(source: Fixture[Recording]) -> None:
        apply(ctx, new_rule(), *(await ctx.use(source)).events)

    async def own_events() -> None:
        _observe(ctx, await ctx.use(stream), new_rule)
        if replay := (await ctx.use(story)).recordings.get("first"):
            apply(ctx, new_rule(), *replay.events)

    await ctx.gather(sample(oldest), own_events() if ctx.allows("mutate") else sample(newest))


def apply(ctx: Context, rule: Rule, *events: Event) -> None:
    for event in events:
        # Data that a rule cannot get past is the finding of another rule.
        with ctx.attempt(), suppress(Skip):
            try:
                rule(Case(ctx, event))
            except LimitError:
                raise
            except ProtocolError:
                continue


def _observe(ctx: Context, firehose: Firehose, new_rule: Callable[[], Rule]) -> None:
    for_everyone, for_ours = new_rule(), new_rule()
    namespace = ctx.namespace.encode()

    def observe(event: Event) -> None:
        if event.did and event.did not in firehose.followed and namespace in event.data:
            firehose.followed.add(event.did)
        if event.number <= SAMPLE_EVENTS:
            apply(ctx, for_everyone, event)
        elif event.did is None or event.did in firehose.followed:
            apply(ctx, for_ours, event)

    for event in firehose.recent:
        observe(event)
    firehose.observers.append(observe)
