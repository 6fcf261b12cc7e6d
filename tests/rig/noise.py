"""Runs over a bad link to a live server, and how their verdicts differ from a quiet run's."""

from dataclasses import dataclass
from random import Random

from yarl import URL

from atcontract.local.background import Background
from tests.rig.bad_link import FlakyGateway, slow_relay
from tests.rig.live_server import busy_firehose, restless_owner


@dataclass(frozen=True)
class Noise:
    """The seed fixes the random choices, though not the order in which requests meet them."""

    seed: int
    gateway_errors: float = 0.05
    jitter: float = 0.3
    bits_per_second: int = 4_000_000
    events_per_second: int = 200
    owner_pause: float | None = 0.2

    def run(self, rig, fault=None, **options):
        """Like `rig.run`. The owner's commits stay in the history of the rig's firehose."""
        random = Random(self.seed)
        with Background() as background:
            routes = list(options.pop("connect_to", ()))
            for url in (rig.url, rig.options()["plc_url"]):
                port = URL(url).port
                relay = slow_relay(port, random, self.jitter, self.bits_per_second)
                routes.append(f"localhost:{port}=127.0.0.1:{background.enter(relay)}")
            if self.events_per_second:
                background.enter(busy_firehose(rig.stack, self.events_per_second))
            if self.owner_pause:
                background.enter(restless_owner(rig.stack, random, self.owner_pause))
            gateway = FlakyGateway(random, self.gateway_errors, fault)
            return rig.run(gateway, connect_to=routes, **options)


def findings(report):
    return {(result.id, each.id) for result in report.results for each in result.broken}


def wrong_verdicts(noisy, *quiet):
    """A line for each finding and each skip that none of the quiet runs has."""
    known = set().union(*map(findings, quiet))
    for check, expectation in sorted(findings(noisy) - known):
        outcome = noisy[check][expectation]
        if not (outcome.waiver and outcome.waiver.intermittent):
            first = outcome.findings[0]
            yield f"finding {check} {expectation}: expected {first.expected}, got {first.actual}"
    for result in noisy.results:
        if result.verdict == "skip" and all(each[result.id].verdict != "skip" for each in quiet):
            yield f"skip {result.id}: {result.reason}"


def other_verdicts(noisy, quiet):
    """A line for each check whose verdict differs at all."""
    for result in noisy.results:
        if result.verdict != (usual := quiet[result.id].verdict):
            yield f"{result.id}: {usual} became {result.verdict} ({result.reason})"
