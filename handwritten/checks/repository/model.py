"""The model-based check: random writes, then every way of reading against what they wrote."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from typing import Self

from atcontract.client.endpoints import APPLY_WRITES
from atcontract.client.firehose import Firehose
from atcontract.handwritten.checks.repository import repo_check
from atcontract.handwritten.checks.repository.sequences import (
    COLLECTIONS,
    Sent,
    Step,
    random_steps,
    send_steps,
    shorten,
)
from atcontract.handwritten.kit.readback import (
    READ_BACK,
    Reading,
    compare_export,
    expect_agrees,
    export_of,
    read_description,
    read_get,
    read_list,
    read_tree,
)
from atcontract.handwritten.kit.stream import stream
from atcontract.handwritten.kit.writer import Writer
from atcontract.protocol.car import read_car
from atcontract.protocol.commit import read_commit
from atcontract.protocol.errors import ProtocolError
from atcontract.protocol.limits import LimitError
from atcontract.protocol.mst import verify_tree
from atcontract.protocol.records import verify_records
from atcontract.runner.dsl import Account, Context, Inconclusive, Needs, Skip, divergence, must

_STEPS = 10
# Replays count against the account's write limit, and other checks wait for the account.
_REPLAYS = 12
_REPLAY_SECONDS = 8
_SURFACES = ("get", "list", "describe", "proof", "export", "firehose")


class _SequenceRun:
    """One run of a sequence, in collections of its own."""

    def __init__(self, ctx: Context, account: Account, firehose: Firehose | None) -> None:
        self.writer = Writer(account, *map(ctx.collection, COLLECTIONS))
        self.steps: list[list[Sent]] = []
        self._feed = firehose.follow(account.did) if firehose else None

    async def send(self, steps: list[Step]) -> Self:
        self.steps = await send_steps(self.writer, steps)
        return self

    @property
    def sent(self) -> list[Sent]:
        return [each for step in self.steps for each in step]

    async def read(self, surface: str) -> list[Reading]:
        writer = self.writer
        paths = sorted({write.path for each in self.sent for write in each.writes})
        match surface:
            case "get":
                return await asyncio.gather(*(read_get(writer, path) for path in paths))
            case "proof":
                return await asyncio.gather(*(read_tree(writer, path) for path in paths[::2]))
            case "list":
                return await asyncio.gather(*(read_list(writer, c) for c in writer.collections))
            case "describe":
                return [await read_description(writer)]
        return [await (self._export(paths) if surface == "export" else self._firehose())]

    async def _export(self, paths: list[str]) -> Reading:
        reply = await export_of(self.writer)
        try:
            car = read_car(reply.body)
            tree = verify_tree(car.blocks, read_commit(car).data)
            verify_records(car.blocks, {p: c for p, c in tree.records.items() if p in paths})
        except LimitError:
            raise
        except ProtocolError as problem:
            return Reading("a valid export", str(problem), reply)
        return compare_export(self.writer, tree, reply)

    async def _firehose(self) -> Reading:
        if self._feed is None:
            raise Skip("needs the firehose")
        events = await self._feed.drain(self.writer.account)
        commits = [event for event in events if event.type == "#commit"]
        mirror = {}
        for op in (op for event in commits for op in event.ops):
            if (path := str(op.get("path"))).partition("/")[0] in self.writer.collections:
                mirror[path] = None if op.get("action") == "delete" else str(op.get("cid"))
        held = {path: cid for path, cid in mirror.items() if cid}
        on = commits[-1].handshake if commits else self.sent[-1].reply
        return Reading(self.writer.cids(), held, on)


@repo_check(
    "repo.model.agrees",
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
            intermittent=True,
        ),
        # The sequence has simultaneous writes.
        *(replace(each, intermittent=True) for each in READ_BACK),
        must(
            "export",
            "The export is valid, and holds what was written.",
            cites=["REPO-17", "REPO-23"],
            intermittent=True,
        ),
        must(
            "firehose",
            "Applying the firehose's operations gives what was written.",
            cites="SYNC-08",
            intermittent=True,
        ),
    ],
    requires=Needs(accounts=["alice"], kind="disposable", endpoints=[APPLY_WRITES]),
)
async def model_agrees(ctx: Context) -> None:
    """After a random sequence of writes, every surface agrees with a model."""
    firehose = None
    with ctx.attempt("firehose"):
        firehose = await ctx.use(stream)
    account, steps = await ctx.account("alice"), random_steps(ctx.random, _STEPS)
    run = await _SequenceRun(ctx, account, firehose).send(steps)
    seed = f"--seed {ctx.settings.seed}"
    for sent in run.sent:
        if not sent.reply.ok and await ctx.looks_unserved(sent.reply):
            continue
        id = "concurrent" if sent.concurrent else "accepted"
        ctx.expect_ok(id, sent.reply, note=f"{seed}: {sent}")

    failures: dict[str, Reading] = {}

    async def look(surface: str) -> None:
        with ctx.attempt(surface):
            for reading in await run.read(surface):
                if reading.agrees:
                    ctx.holds(surface)
                elif not await ctx.looks_unserved(reading.on):
                    failures.setdefault(surface, reading)

    # The firehose comes last, as draining it takes a write.
    await asyncio.gather(*(look(surface) for surface in _SURFACES if surface != "firehose"))
    await look("firehose")
    for surface in (surface for surface in _SURFACES if surface in failures):
        shortest = failures[surface], run

        async def fails(candidate: list[Step], surface: str = surface) -> bool:
            nonlocal shortest
            replay = await _SequenceRun(ctx, account, firehose).send(candidate)
            if wrong := [each for each in await replay.read(surface) if not each.agrees]:
                shortest = wrong[0], replay
            return bool(wrong)

        # Damage to the tree outlasts the run that did it, and would make every replay fail.
        if not ctx.has_broken(*_SURFACES) and failures[surface].expected != "a valid export":
            with suppress(Skip, Inconclusive, ProtocolError, TimeoutError):
                async with asyncio.timeout(_REPLAY_SECONDS):
                    await shorten(steps, fails, _REPLAYS)
        sequence = "; ".join(" with ".join(map(str, step)) for step in shortest[1].steps)
        expect_agrees(ctx, surface, shortest[0], f"{seed}; the shortest sequence found: {sequence}")
