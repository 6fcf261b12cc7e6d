"""Judging single firehose events, and the size limits that several checks hold them to."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field
from typing import Any

from atcontract.client.event import Event
from atcontract.protocol.cid import Cid
from atcontract.protocol.errors import ProtocolError
from atcontract.protocol.limits import LimitError
from atcontract.runner.dsl import Context, Skip, must

MAX_OPS = 200
_MAX_RECORD_BYTES = 1_000_000
_MAX_BLOCKS_BYTES = 2_000_000
# "5 MBytes" can be read two ways, and this is the larger.
_MAX_FRAME_BYTES = 5 * 2**20

LIMITS = [
    must("ops", "A commit lists at most 200 ops.", cites="SYNC-28", kind="commit-ops-limit"),
    must("record", "A record is at most 1,000,000 bytes.", cites="SYNC-27", kind="record-limit"),
    must(
        "blocks",
        "A commit's blocks are at most 2,000,000 bytes.",
        cites="SYNC-26",
        kind="blocks-limit",
    ),
    must("frame", "A frame is at most 5 MB.", cites="SYNC-10", kind="frame-limit"),
]

# What a rule keeps from one event to the next. It sees an account's events in order, with no gap.
Memory = dict[object, Any]


@dataclass(frozen=True)
class EventContext:
    """Judges one event. Findings name the event and show its connection."""

    check: Context
    event: Event
    memory: Memory = field(default_factory=dict)

    def expect(self, id: str, actual: Any, about: str = "", **test: Any) -> bool:
        note = f"{about} of {self._name}" if about else self._name
        return self.check.expect(id, actual, **test, on=self.event.handshake, note=note)

    def judge(self, id: str, held: object, expected: str, actual: str) -> bool:
        on, note = self.event.handshake, None if held else self._name
        return self.check.judge(id, bool(held), expected=expected, actual=actual, on=on, note=note)

    def verifying(self, id: str) -> AbstractContextManager[None]:
        return self.check.verifying(id, on=self.event.handshake, note=self._name)

    @property
    def _name(self) -> str:
        time = self.event.get("time", str)
        return f"{self.event}, dated {time}" if time else str(self.event)


EventRule = Callable[[EventContext, Event], None]


def apply_rule(
    ctx: Context, rule: EventRule, events: Iterable[Event], memory: Memory | None = None
) -> None:
    memory = {} if memory is None else memory
    for event in events:
        # Data that a rule cannot get past is the finding of another rule.
        with ctx.attempt(), suppress(Skip):
            try:
                rule(EventContext(ctx, event, memory), event)
            except LimitError:
                raise
            except ProtocolError:
                continue


def has_blocks(event: Event, *types: str) -> bool:
    return event.type in types and event.get("blocks", bytes) is not None


def within_limits(ctx: EventContext, event: Event) -> None:
    """No event is over the size limits."""
    ctx.expect("frame", len(event.data), "the size", at_most=_MAX_FRAME_BYTES)
    if not has_blocks(event, "#commit"):
        return
    ctx.expect("ops", len(event.ops), "the ops", at_most=MAX_OPS)
    ctx.expect("blocks", len(event.payload["blocks"]), "the blocks", at_most=_MAX_BLOCKS_BYTES)
    cids = [op["cid"] for op in event.ops if isinstance(op.get("cid"), Cid)]
    if records := [event.car.blocks.get(cid, b"") for cid in cids]:
        ctx.expect("record", max(map(len, records)), "a record", at_most=_MAX_RECORD_BYTES)
