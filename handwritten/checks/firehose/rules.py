"""Declares the checks of the stream, and applies a rule to every event that a run sees."""

from collections.abc import Callable, Sequence
from functools import partial, wraps

from atcontract.client.event import Event
from atcontract.client.firehose import Firehose
from atcontract.handwritten.checks.firehose.own_writes import NEEDS_WRITES, own_writes
from atcontract.handwritten.kit.capture import SAMPLE_EVENTS, Capture, newest, oldest
from atcontract.handwritten.kit.events import EventRule, Memory, apply_rule
from atcontract.handwritten.kit.stream import NEEDS_STREAM, stream
from atcontract.runner.dsl import Check, Context, Expectation, Fixture, check

stream_check = partial(check, tier=2, requires=NEEDS_STREAM)
write_check = partial(check, tier=2, mode="mutate", requires=NEEDS_WRITES)


def event_check(
    id: str, *samples: Fixture[Capture], rationale: str, expectations: Sequence[Expectation]
) -> Callable[[EventRule], Check]:
    """Declare a read-only check whose body is a rule about one event."""

    def declare(rule: EventRule) -> Check:
        body = wraps(rule)(lambda ctx: apply_to_all(ctx, rule, *samples))
        return stream_check(id, rationale=rationale, expectations=expectations)(body)

    return declare


async def apply_to_all(ctx: Context, rule: EventRule, *samples: Fixture[Capture]) -> None:
    """Judge samples of the stream and, until the run ends, all that the run itself causes."""

    async def sample(source: Fixture[Capture]) -> None:
        apply_rule(ctx, rule, (await ctx.use(source)).events)

    async def own_events() -> None:
        _observe(ctx, await ctx.use(stream), rule)
        if replay := (await ctx.use(own_writes)).captures.get("first"):
            apply_rule(ctx, rule, replay.events)

    live = own_events() if ctx.allows("mutate") else sample(newest)
    await ctx.gather(sample(oldest), live, *map(sample, samples))


def _observe(ctx: Context, firehose: Firehose, rule: EventRule) -> None:
    of_everyone: Memory = {}
    of_ours: Memory = {}
    namespace = ctx.namespace.encode()

    def observe(event: Event) -> None:
        if event.did and event.did not in firehose.followed and namespace in event.data:
            firehose.followed.add(event.did)
        if event.number <= SAMPLE_EVENTS:
            apply_rule(ctx, rule, [event], of_everyone)
        elif event.did is None or event.did in firehose.followed:
            apply_rule(ctx, rule, [event], of_ours)

    for event in firehose.recent:
        observe(event)
    firehose.observers.append(observe)
