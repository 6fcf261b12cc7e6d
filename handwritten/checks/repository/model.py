"""The model-based check: random writes, then every surface against our own ledger."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from atcontract.client.endpoints import APPLY_WRITES
from atcontract.handwritten.checks.repository.ledger import Ledger
from atcontract.handwritten.checks.repository.readback import (
    READ_BACK,
    Reading,
    compare_export,
    differences,
    export_of,
    judge,
    read_description,
    read_get,
    read_list,
    read_tree,
)
from atcontract.handwritten.checks.repository.sequences import (
    COLLECTIONS,
    Sent,
    Step,
    play,
    random_steps,
    shorten,
    spelled,
)
from atcontract.handwritten.kit.stream import stream
from atcontract.protocol.car import read_car
from atcontract.protocol.commit import read_commit
from atcontract.protocol.errors import ProtocolError
from atcontract.protocol.limits import LimitError
from atcontract.protocol.mst import verify_tree
from atcontract.protocol.records import verify_records
from atcontract.runner.dsl import (
    Account,
    Context,
    Inconclusive,
    Needs,
    Skip,
    check,
    divergence,
    must,
)

if TYPE_CHECKING:
    from atcontract.client.firehose import Feed, Firehose

_STEPS = 10
# Replays count against the account's write limit, and other checks wait for the account.
_REPLAYS = 12
_REPLAY_SECONDS = 8


@dataclass
class Trial:
    """One play of a sequence, in collections of its own."""

    ledger: Ledger
    played: list[list[Sent]]
    feed: "Feed | None"

    @classmethod
    async def run(
        cls, ctx: Context, account: Account, firehose: "Firehose | None", steps: list[Step]
    ) -> "Trial":
        ledger = Ledger(account, *map(ctx.collection, COLLECTIONS))
        feed = firehose.follow(account.did) if firehose else None
        return cls(ledger, await play(ledger, steps), feed)

    @property
    def sent(self) -> list[Sent]:
        return [each for step in self.played for each in step]

    @property
    def paths(self) -> list[str]:
        return sorted({write.path for each in self.sent for write in each.writes})

    async def get(self) -> list[Reading]:
        return await asyncio.gather(*(read_get(self.ledger, path) for path in self.paths))

    async def proof(self) -> list[Reading]:
        return await asyncio.gather(*(read_tree(self.ledger, path) for path in self.paths[::2]))

    async def listing(self) -> list[Reading]:
        return await asyncio.gather(*(read_list(self.ledger, c) for c in self.ledger.collections))

    async def describe(self) -> list[Reading]:
        return [await read_description(self.ledger)]

    async def export(self) -> list[Reading]:
        reply = await export_of(self.ledger)
        try:
            car = read_car(reply.body)
            tree = verify_tree(car.blocks, read_commit(car).data)
            verify_records(car.blocks, {p: c for p, c in tree.records.items() if p in self.paths})
        except LimitError:
            raise
        except ProtocolError as problem:
            return [Reading("export", "a valid export", str(problem), reply)]
        return [compare_export(self.ledger, tree, reply)]

    async def firehose(self) -> list[Reading]:
        if self.feed is None:
            raise Skip("needs the firehose")
        events = await self.feed.drain(self.ledger.account)
        commits = [event for event in events if event.type == "#commit"]
        mirror = {}
        for op in (op for event in commits for op in event.ops):
            if (path := str(op.get("path"))).partition("/")[0] in self.ledger.collections:
                mirror[path] = None if op.get("action") == "delete" else str(op.get("cid"))
        held = {path: cid for path, cid in mirror.items() if cid}
        on = commits[-1].handshake if commits else self.sent[-1].reply
        return [differences("firehose", self.ledger.cids(), held, on)]


_SURFACES: dict[str, Callable[[Trial], Awaitable[list[Reading]]]] = {
    "get": Trial.get,
    "list": Trial.listing,
    "describe": Trial.describe,
    "proof": Trial.proof,
    "export": Trial.export,
    "firehose": Trial.firehose,
}


@check(
    "repo.model.agrees",
    tier=1,
    mode="mutate",
    authority="spec",
    rationale="Indexes, caches and trees drift apart through sequences that nobody thought to try.",
    expectations=[
        must(
            "accepted",
            "Each valid write of a random sequence succeeds.",
            cites=["REPO-32", "REPO-33", "REPO-34"],
        ),
        divergence(
            "concurrent",
            "Simultaneous writes to different records all succeed.",
            cites="reference:concurrent-writes",
        ),
        *READ_BACK,
        must(
            "export",
            "The export is valid, and holds what was written.",
            cites=["REPO-17", "REPO-23"],
        ),
        must(
            "firehose",
            "Applying the firehose's operations gives what was written.",
            cites="SYNC-08",
        ),
    ],
    requires=Needs(accounts=["alice"], endpoints=[APPLY_WRITES]),
)
async def model_agrees(ctx: Context) -> None:
    """After a random sequence of writes, every surface agrees with a model."""
    firehose = None
    with ctx.attempt("firehose"):
        firehose = await ctx.use(stream)
    account, steps = await ctx.account("alice"), random_steps(ctx.random, _STEPS)
    trial, seed = await Trial.run(ctx, account, firehose, steps), f"--seed {ctx.settings.seed}"
    for sent in trial.sent:
        if not sent.reply.ok and await ctx.looks_unserved(sent.reply):
            continue
        id = "concurrent" if sent.concurrent else "accepted"
        ctx.expect_ok(id, sent.reply, note=f"{seed}: {sent}")

    failures: dict[str, Reading] = {}

    async def look(surface: str) -> None:
        with ctx.attempt(surface):
            for reading in await _SURFACES[surface](trial):
                if reading.agrees:
                    judge(ctx, reading, seed)
                elif not await ctx.looks_unserved(reading.on):
                    failures.setdefault(surface, reading)

    # The firehose comes last, as draining it takes a write.
    await asyncio.gather(*(look(surface) for surface in _SURFACES if surface != "firehose"))
    await look("firehose")
    for surface in (surface for surface in _SURFACES if surface in failures):
        reading, shown = failures[surface], trial
        if not ctx.breaches.keys() & _SURFACES.keys():
            reading, shown = await _shortest(ctx, firehose, steps, reading, trial)
        judge(ctx, reading, f"{seed}; the shortest sequence found: {spelled(shown.played)}")


async def _shortest(
    ctx: Context, firehose: "Firehose | None", steps: list[Step], reading: Reading, trial: Trial
) -> tuple[Reading, Trial]:
    shortest = reading, trial

    async def fails(candidate: list[Step]) -> bool:
        nonlocal shortest
        replay = await Trial.run(ctx, trial.ledger.account, firehose, candidate)
        wrong = [each for each in await _SURFACES[reading.surface](replay) if not each.agrees]
        if wrong:
            shortest = wrong[0], replay
        return bool(wrong)

    # Damage to the tree outlasts the play that did it, and would make every replay fail.
    if reading.expected != "a valid export":
        with suppress(Skip, Inconclusive, ProtocolError, TimeoutError):
            async with asyncio.timeout(_REPLAY_SECONDS):
                await shorten(steps, fails, _REPLAYS)
    return shortest
