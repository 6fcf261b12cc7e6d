"""Turns a check's evidence into its result."""

from collections.abc import Iterator, Sequence
from functools import partial

from atcontract.client.errors import BrokenPrerequisite, Skip, SkipKind, Unserved
from atcontract.results.findings import finding_of, redacted
from atcontract.results.report import (
    CheckResult,
    ExpectationResult,
    Finding,
    Verdict,
)
from atcontract.runner.attempts import Job
from atcontract.runner.check import Check, Expectation
from atcontract.runner.evidence import SERVICE_PROXY, endpoint_of
from atcontract.runner.profile import Profile


def results_of(jobs: Sequence[Job], profile: Profile) -> list[CheckResult]:
    silent = {endpoint for job in jobs for endpoint in _found_silent(job)} - {None}
    return [_result(job, profile, silent) for job in jobs]


def _found_silent(job: Job) -> Iterator[str | None]:
    """The endpoints whose giving no answer is a finding of this check."""
    for breach in (breach for id in job.context.breaches for breach in job.confirmed(id)):
        if breach.exchange and not breach.exchange.status:
            proxied = endpoint_of(breach.exchange.request) == SERVICE_PROXY
            yield SERVICE_PROXY if proxied else job.check.endpoint


def _result(job: Job, profile: Profile, silent_endpoints: set[str | None]) -> CheckResult:
    check, evidence, secrets = job.check, job.context, job.context.secrets

    def shown(text: str | None) -> str | None:
        return text and redacted(text, secrets)

    def outcome(each: Expectation) -> ExpectationResult:
        about = partial(
            ExpectationResult,
            each.id,
            level=each.level,
            cites=[*each.cites],
            rule=each.rule,
            kind=each.kind,
        )
        if not absent and (breaches := job.confirmed(each.id)):
            found = [(finding_of(breach, secrets), breach) for breach in breaches]
            new = [pair for pair in found if not profile.waiver(check.id, each.id, [pair[0].cause])]
            findings = [finding for finding, _ in (*new, *(p for p in found if p not in new))]
            mild = each.level == "must" and all(breach.crashed for _, breach in new or found)
            return about(
                level="should" if mild else each.level,
                held=False,
                findings=findings,
                times_broken=max(evidence.times_broken[each.id], len(findings)),
                waiver=profile.waiver(check.id, each.id, [one.cause for one in findings]),
            )
        held = any(each.id in attempt.held for attempt in (*job.earlier, *job.cut_off, evidence))
        if held and job.began and not job.unserved:
            return about(held=True)
        why = shown(evidence.reasons.get(each.id)) or reason or "the case did not arise"
        return about(held=None, reason=why)

    skipped = next(iter(job.unserved.values()), evidence.skipped)
    # What other checks were told by an endpoint that is not there says nothing about it.
    absent = isinstance(skipped, Unserved) and skipped.nsid == check.endpoint
    error, stopped_short = evidence.error, job.stopped_short
    if evidence.unanswered and evidence.unanswered <= silent_endpoints:
        # An endpoint that hangs is one finding, in the check that is about it.
        hung = " and ".join(sorted(map(str, evidence.unanswered)))
        skipped = BrokenPrerequisite(f"needs {hung}, which does not answer")
        error, stopped_short = None, True
    elif job.met_crash:
        skipped = BrokenPrerequisite(f"the server ends the connection every time: {error}")
        error, stopped_short = None, True
    reason = shown(error or (str(skipped) if skipped else None))
    expectations = [outcome(each) for each in check.expectations]
    verdict, skip = _verdict(expectations, errored=error is not None), None
    if verdict == "pass" and stopped_short and any(each.held is None for each in expectations):
        verdict = "skip"
    if verdict == "skip":
        skip = skipped.kind if skipped else "inapplicable"
        reason = reason or shown(next(iter(evidence.reasons.values()), expectations[0].reason))
    if loss := _loss(check, profile, skipped, skip, reason):
        expectations.append(loss)
        verdict, skip = "fail", None
    about = check.authority, check.title, check.tier, check.mode, check.rationale
    return CheckResult(check.id, verdict, *about, expectations, reason, skip, job.seconds)


def _loss(
    check: Check, profile: Profile, skipped: Skip | None, skip: SkipKind | None, reason: str | None
) -> ExpectationResult | None:
    """What the profile records and this run lacks, for a reason other than the user's choice."""
    if isinstance(skipped, Unserved) and check.endpoint == skipped.nsid in profile.serves:
        id, finding = "served", Finding("served", "unserved")
        rule = "The server still serves each endpoint that its profile lists."
    elif check.id in profile.judged and skip in ("unserved", "prerequisite", "inapplicable"):
        id, finding = "judged", Finding("a verdict", f"a skip: {reason}")
        rule = "Each check that the profile lists as judged still gets a verdict."
    else:
        return None
    finding.note = f"if that is meant, take it out of `{'serves' if id == 'served' else id}` there"
    cites = [f"profile:{profile.name}"]
    return ExpectationResult(id, "must", False, cites, rule, findings=[finding], times_broken=1)


def _verdict(expectations: Sequence[ExpectationResult], *, errored: bool) -> Verdict:
    broken = [each for each in expectations if each.held is False]
    if any(each.level == "must" and not each.waiver for each in broken):
        return "fail"
    if errored:
        return "error"
    if broken:
        return "warn"
    return "pass" if any(each.held for each in expectations) else "skip"
