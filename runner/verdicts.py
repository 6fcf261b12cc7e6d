"""Turns a check's evidence into its result."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from atcontract.client.errors import Unserved
from atcontract.client.exchange import Exchange
from atcontract.client.secrets import Secrets
from atcontract.protocol.text import shorten
from atcontract.runner.check import Check, Expectation
from atcontract.runner.context import Context
from atcontract.runner.evidence import Breach
from atcontract.runner.profile import Profile, matches
from atcontract.runner.results import (
    CheckResult,
    ExpectationResult,
    Finding,
    Verdict,
    Waiver,
    Wire,
)

_VALUE_SHOWN = 1500
_BODY_SHOWN = 2000
_URL_SHOWN = 4000
# Redacting is slow, and a reason can quote a whole answer.
_REDACTED = 2**14


@dataclass(eq=False)
class Job:
    """One check in one run."""

    check: Check
    context: Context
    # Whether its needs were met. What the audit saw can break a check that never began,
    # but cannot make it pass.
    began: bool = False
    seconds: float = 0.0
    # The expectations that broke only because an endpoint is not served.
    unserved: dict[str, Unserved] = field(default_factory=dict)


def result_of(job: Job, profile: Profile) -> CheckResult:
    check, evidence, secrets = job.check, job.context, job.context.secrets

    def shown(text: str | None) -> str | None:
        return text and _clean(text, secrets, _VALUE_SHOWN)

    def outcome(each: Expectation) -> ExpectationResult:
        about = partial(
            ExpectationResult,
            each.id,
            each.level,
            cites=[*each.cites],
            rule=each.rule,
            kind=each.kind,
        )
        if each.id in evidence.breaches and each.id not in job.unserved:
            return about(
                held=False,
                findings=[_finding(breach, secrets) for breach in evidence.breaches[each.id]],
                times_broken=evidence.times_broken[each.id],
                waiver=profile.waiver(check.id, each.id),
            )
        if each.id in evidence.held and job.began and not job.unserved:
            return about(held=True)
        why = shown(evidence.reasons.get(each.id)) or reason or "the case did not arise"
        return about(held=None, reason=why)

    skipped = next(iter(job.unserved.values()), evidence.skipped)
    reason = shown(evidence.error or (str(skipped) if skipped else None))
    expectations = [outcome(each) for each in check.expectations]
    lost = skipped
    if isinstance(lost, Unserved) and lost.nsid == check.endpoint and lost.nsid in profile.serves:
        rule = "The server still serves each endpoint that its profile lists."
        served = ExpectationResult("served", "must", False, [f"profile:{profile.name}"], rule)
        served.findings, served.times_broken = [Finding("served", "unserved")], 1
        expectations.append(served)
    verdict = _verdict(expectations, errored=evidence.error is not None)
    skip = None
    if verdict == "skip":
        skip = skipped.kind if skipped else "inapplicable"
        reason = (
            reason or shown(next(iter(evidence.reasons.values()), None)) or expectations[0].reason
        )
    about = check.authority, check.title, check.tier, check.mode, check.rationale
    return CheckResult(check.id, verdict, *about, expectations, reason, skip, job.seconds)


def stale_waivers(
    profile: Profile, results: Sequence[CheckResult], known: Sequence[Check]
) -> list[Waiver]:
    """Those that name nothing, or whose every expectation was evaluated and held."""
    held = {result.id: {each.id: each.held for each in result.expectations} for result in results}
    return [
        waiver
        for waiver in profile.waivers
        if not (named := waived_by(waiver, known))
        or (not waiver.intermittent and all(held.get(id, {}).get(name) for id, name in named))
    ]


def waived_by(waiver: Waiver, checks: Sequence[Check]) -> list[tuple[str, str]]:
    return [
        (check.id, expectation.id)
        for check in checks
        if matches(waiver.check, check.id)
        for expectation in check.expectations
        if matches(waiver.expectation, expectation.id)
    ]


def _verdict(expectations: Sequence[ExpectationResult], *, errored: bool) -> Verdict:
    broken = [each for each in expectations if each.held is False]
    if any(each.level == "must" and not each.waiver for each in broken):
        return "fail"
    if errored:
        return "error"
    if broken:
        return "warn"
    return "pass" if any(each.held for each in expectations) else "skip"


def _clean(text: str, secrets: Secrets, limit: int) -> str:
    # JSON can carry a lone surrogate, which no report file could then be written with.
    redacted = secrets.redact(shorten(text, _REDACTED))
    return shorten(redacted, limit).encode(errors="backslashreplace").decode()


def _finding(breach: Breach, secrets: Secrets) -> Finding:
    return Finding(
        _clean(breach.expected, secrets, _VALUE_SHOWN),
        _clean(breach.actual, secrets, _VALUE_SHOWN),
        breach.note and _clean(breach.note, secrets, _VALUE_SHOWN),
        _wire(breach.exchange, secrets) if breach.exchange else None,
    )


def _wire(exchange: Exchange, secrets: Secrets) -> Wire:
    def body(data: bytes) -> str:
        text = data.decode(errors="replace")
        binary = "\0" in text or "\ufffd" in text[:-1]
        return "(binary data)" if binary else _clean(text, secrets, _BODY_SHOWN)

    def headers(given: dict[str, str]) -> dict[str, str]:
        return {
            _clean(name, secrets, _VALUE_SHOWN): _clean(value, secrets, _VALUE_SHOWN)
            for name, value in secrets.redact_headers(given).items()
        }

    request = exchange.request
    received = {str(name): ", ".join(exchange.headers.getall(name)) for name in exchange.headers}
    return Wire(
        request.method,
        _clean(request.url, secrets, _URL_SHOWN),
        headers(dict(request.headers)),
        None if request.body is None else body(request.body),
        exchange.status,
        headers(received),
        body(exchange.body),
    )
