"""Random sequences of writes: making, sending and shortening them."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from random import Random

from atcontract.client.endpoints import APPLY_WRITES, CREATE_RECORD, PUT_RECORD
from atcontract.handwritten.kit.writer import SINGLE, Action, Draft, Writer, key_in_layer
from atcontract.runner.dsl import Exchange

COLLECTIONS = ("one", "two")
# A slot is a collection, and the layer and first letter of a key. The key itself depends on the
# collection's full name, which is new for every run of a sequence.
_SLOTS = [
    (0, layer, stem) for stem, layer in zip("abcdefgh", (0, 1, 3, 0, 2, 0, 4, 1), strict=True)
]
_SLOTS += [(1, 0, "a"), (1, 2, "b")]


@dataclass(frozen=True)
class Edit:
    """A change to one slot. Its action depends on what the slot holds by then, so that any part
    of a sequence is a valid sequence too."""

    slot: int
    # Delete the record, if there is one.
    removes: bool
    # Store the one value that several records may have, and so share a block.
    shared: bool


@dataclass(frozen=True)
class EditCall:
    """The edits that one request makes."""

    # "batch", "put", or "plain" for createRecord where that fits.
    style: str
    edits: tuple[Edit, ...]


# The calls of one step go out together, and touch different slots.
Step = tuple[EditCall, ...]


def random_steps(random: Random, count: int) -> list[Step]:
    def call(slots: list[int]) -> EditCall:
        style = "batch" if slots[1:] else random.choice(["batch", "put", "plain", "plain"])
        # What a batch does to shared blocks has its own check, on an account that can be spared.
        shared = style != "batch" and random.random() < 0.4
        return EditCall(style, tuple(Edit(slot, random.random() < 0.45, shared) for slot in slots))

    steps = []
    for number in range(count):
        slots = random.sample(range(len(_SLOTS)), random.randint(3, 5))
        groups = [[slots], [slots[:1]], [slots[:1], slots[1:2], slots[2:]]][number % 3]
        steps.append(tuple(map(call, groups)))
    return steps


@dataclass(frozen=True)
class Sent:
    """A request of a sequence, and its answer."""

    method: str
    writes: list[Draft]
    reply: Exchange
    concurrent: bool

    def __str__(self) -> str:
        writes = ", ".join(
            f"{write.action} {write.collection.rpartition('.')[2]}/{write.rkey}"
            for write in self.writes
        )
        refused = "" if self.reply.ok else f" refused with {self.reply.outcome}"
        return f"{self.method.rpartition('.')[2]}({writes}){refused}"


async def send_steps(writer: Writer, steps: list[Step]) -> list[list[Sent]]:
    async def send(call: EditCall, concurrent: bool) -> Sent:
        writes = [_write_for(writer, edit) for edit in call.edits]
        method = APPLY_WRITES if call.style == "batch" else SINGLE[writes[0].action]
        if call.style == "put" and method == CREATE_RECORD:
            method = PUT_RECORD
        reply = await writer.send_valid(method, *writes)
        return Sent(method, writes, reply, concurrent)

    return [await asyncio.gather(*(send(call, len(step) > 1) for call in step)) for step in steps]


def _write_for(writer: Writer, edit: Edit) -> Draft:
    index, layer, stem = _SLOTS[edit.slot]
    collection = writer.collections[index]
    rkey = key_in_layer(collection, layer, stem)
    action: Action = "create"
    if f"{collection}/{rkey}" in writer.stored:
        action = "delete" if edit.removes else "update"
    record = {"$type": collection, "text": "shared"} if edit.shared else None
    return writer.plan(action, rkey, collection, record=record)


async def shorten(
    steps: list[Step], fails: Callable[[list[Step]], Awaitable[bool]], tries: int
) -> list[Step]:
    """Drop parts for as long as the sequence still fails, large parts first."""
    while True:
        for candidate in _smaller(steps):
            if not tries:
                return steps
            tries -= 1
            if await fails(candidate):
                steps = candidate
                break
        else:
            return steps


def _smaller(steps: list[Step]) -> list[list[Step]]:
    slots = sorted({edit.slot for step in steps for call in step for edit in call.edits})
    half, middle = len(slots) // 2, len(steps) // 2
    candidates = [_keeping(steps, slots[:half]), _keeping(steps, slots[half:])]
    candidates += [steps[:middle], steps[middle:]]
    candidates += [steps[:index] + steps[index + 1 :] for index in range(len(steps))]
    candidates += [_keeping(steps, [s for s in slots if s != dropped]) for dropped in slots]
    distinct = dict.fromkeys(map(tuple, candidates))
    return [list(each) for each in distinct if each and list(each) != steps]


def _keeping(steps: list[Step], slots: list[int]) -> list[Step]:
    def cut(call: EditCall) -> EditCall:
        return replace(call, edits=tuple(edit for edit in call.edits if edit.slot in slots))

    kept = (tuple(call for call in map(cut, step) if call.edits) for step in steps)
    return [step for step in kept if step]
