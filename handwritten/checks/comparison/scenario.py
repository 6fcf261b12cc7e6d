"""Declares a scenario as a check: play it on the target, and compare with the reference."""

import json
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import cache
from inspect import getdoc
from pathlib import Path
from typing import TypedDict

from atcontract.runner.dsl import Check, Context, Inconclusive, Mode, Needs, Skip, divergence

from .servers import ComparedServer

ALIKE = "alike"
RECORDING = Path(__file__).with_name("observations.json")

Steps = Callable[[ComparedServer], Awaitable[None]]


class RecordedObservations(TypedDict):
    """What one release of the reference did in each scenario."""

    reference: str
    # check id -> aspect -> value
    observations: dict[str, dict[str, str]]


@cache
def recording() -> RecordedObservations:
    recorded: RecordedObservations = json.loads(RECORDING.read_bytes())
    return recorded


@dataclass(frozen=True)
class ScenarioBody:
    """The body of a tier 4 check."""

    id: str
    steps: Steps

    async def observe(self, server: ComparedServer) -> dict[str, str]:
        await server.play(self.steps)
        return {aspect: seen.value for aspect, seen in server.observations.items()}

    async def __call__(self, ctx: Context) -> None:
        # The target goes first, so that a scenario that it cannot play costs the oracle nothing.
        target = ComparedServer(ctx)
        if not await self.observe(target):
            raise Skip("the server answered with a 5xx, which leaves nothing to compare")
        name, reference = await self._reference(ctx)
        for aspect, seen in target.observations.items():
            if aspect not in reference:
                ctx.unevaluated(ALIKE, f"{name} shows nothing to compare with")
                continue
            ctx.judge(
                ALIKE,
                seen.value == reference[aspect] or seen.value in seen.permitted,
                expected=f"{aspect}: {reference[aspect]}",
                actual=f"{aspect}: {seen.value}",
                on=seen.on,
                note=f"Compared with {name}.",
            )

    async def _reference(self, ctx: Context) -> tuple[str, dict[str, str]]:
        if not ctx.settings.oracle:
            return recording()["reference"], recording()["observations"][self.id]
        oracle = ComparedServer(ctx, oracle=True)
        try:
            return f"the oracle at {oracle.xrpc.origin}", await self.observe(oracle)
        except (Skip, Inconclusive) as problem:
            kind = Skip if isinstance(problem, Skip) else Inconclusive
            raise kind(f"on the oracle: {problem}") from problem


def scenario(
    name: str, mode: Mode, *endpoints: str, options: Sequence[str] = ()
) -> Callable[[Steps], Check]:
    """The function's docstring is the rule, which says what the reference does, and then why a
    client would care. The target has to serve `endpoints`."""

    def declare(steps: Steps) -> Check:
        id, needs = f"reference.{name}", Needs(endpoints=endpoints, options=options)
        rule, why = (getdoc(steps) or "").split("\n\n")
        expectations = [divergence(ALIKE, rule, cites=f"reference:{name}")]
        body = ScenarioBody(id, steps)
        return Check(id, rule, 4, mode, "reference", why, expectations, body, needs)

    return declare
