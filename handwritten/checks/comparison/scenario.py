"""Declares a scenario as a check: play it on the target, and compare with the reference."""

import json
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import cache
from inspect import getdoc
from pathlib import Path
from typing import TypedDict

from atcontract.handwritten.checks.comparison.side import OracleSide, Side, TargetSide
from atcontract.runner.dsl import Check, Context, Inconclusive, Needs, Skip, divergence
from atcontract.runner.modes import Mode

ALIKE = "alike"
RECORDING = Path(__file__).with_name("observations.json")

Steps = Callable[[Side], Awaitable[None]]


class Recording(TypedDict):
    reference: str
    # check id -> facet -> value
    observations: dict[str, dict[str, str]]


@cache
def recording() -> Recording:
    recorded: Recording = json.loads(RECORDING.read_bytes())
    return recorded


@dataclass(frozen=True)
class Comparison:
    """The body of a tier 4 check."""

    id: str
    steps: Steps

    async def observe(self, side: Side) -> dict[str, str]:
        await side.play(self.steps)
        return {facet: seen.value for facet, seen in side.observation.items()}

    async def __call__(self, ctx: Context) -> None:
        # The target goes first, so that a scenario that it cannot play costs the oracle nothing.
        target = TargetSide(ctx)
        if not await self.observe(target):
            raise Skip("the server answered with a 5xx, which leaves nothing to compare")
        name, reference = await self._reference(ctx)
        for facet, seen in target.observation.items():
            if facet not in reference:
                ctx.unevaluated(ALIKE, f"{name} shows nothing to compare with")
                continue
            ctx.judge(
                ALIKE,
                seen.value == reference[facet] or seen.value in seen.permitted,
                expected=f"{facet}: {reference[facet]}",
                actual=f"{facet}: {seen.value}",
                on=seen.on,
                note=f"Compared with {name}.",
            )

    async def _reference(self, ctx: Context) -> tuple[str, dict[str, str]]:
        if not ctx.settings.oracle:
            return recording()["reference"], recording()["observations"][self.id]
        oracle = OracleSide(ctx)
        try:
            return f"the oracle at {oracle.xrpc.origin}", await self.observe(oracle)
        except (Skip, Inconclusive) as problem:
            kind = Skip if isinstance(problem, Skip) else Inconclusive
            raise kind(f"on the oracle: {problem}") from problem


def scenario(
    name: str,
    mode: Mode,
    *,
    why: str,
    endpoints: Sequence[str] = (),
    options: Sequence[str] = (),
) -> Callable[[Steps], Check]:
    """The function's docstring says what the reference does, and is the title and the rule."""

    def declare(steps: Steps) -> Check:
        id, rule = f"reference.{name}", (getdoc(steps) or "").partition("\n")[0]
        expectations = [divergence(ALIKE, rule, cites=f"reference:{name}")]
        needs = Needs(endpoints=endpoints, options=options)
        return Check(
            id, rule, 4, mode, "reference", why, expectations, Comparison(id, steps), needs
        )

    return declare
