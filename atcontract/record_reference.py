"""Records what the reference does in each tier 4 scenario: `make observations`."""

import asyncio
import json
from dataclasses import replace

from atcontract.handwritten.checks.comparison.scenario import (
    ALIKE,
    RECORDING,
    RecordedObservations,
    ScenarioBody,
)
from atcontract.handwritten.checks.comparison.servers import ComparedServer
from atcontract.local import LocalStack
from atcontract.local.stack import NODE_FILES
from atcontract.runner.check import Check
from atcontract.runner.context import Context
from atcontract.runner.profile import Profile
from atcontract.runner.schedule import Hooks, run_checks
from atcontract.settings import Settings
from atcontract.suite import assemble

_PACKAGE = "@atproto/pds"


def record() -> str:
    """The text of the recording. Every scenario has to play to its end."""
    observations: dict[str, dict[str, str]] = {}

    def observing(check: Check, comparison: ScenarioBody) -> Check:
        async def body(ctx: Context) -> None:
            observations[check.id] = await comparison.observe(ComparedServer(ctx))
            ctx.expect(ALIKE, observations[check.id], differs_from={})

        return replace(check, body=body)

    suite = assemble()
    checks = [observing(c, c.body) for c in suite.checks if isinstance(c.body, ScenarioBody)]
    # The reference serves preferences only when it has an appview.
    with LocalStack(appview=True) as stack:
        settings = Settings(stack.url, mode="lifecycle", state_dir=stack.folder, **stack.options())
        report = asyncio.run(run_checks(settings, checks, suite.endpoints, Profile(""), Hooks()))
    if unplayed := [result for result in report.results if result.verdict != "pass"]:
        reasons = (f"{result.id}: {result.reason or 'it saw nothing'}" for result in unplayed)
        raise SystemExit("\n".join(["Nothing was recorded, because of:", *reasons]))
    version = json.loads((NODE_FILES / "package.json").read_bytes())["dependencies"][_PACKAGE]
    recording = RecordedObservations(reference=f"{_PACKAGE} {version}", observations=observations)
    return json.dumps(recording, indent=2, sort_keys=True) + "\n"


if __name__ == "__main__":
    RECORDING.write_text(record(), encoding="utf-8")
