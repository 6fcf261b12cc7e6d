"""Runs checks concurrently, and reports them in the order given."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime

from atcontract.client.errors import Inconclusive, Skip, Unserved
from atcontract.client.exchange import Exchange
from atcontract.protocol.errors import InputError
from atcontract.protocol.text import printable, shorten
from atcontract.results.report import Report
from atcontract.runner.attempts import Job, containing_faults
from atcontract.runner.check import Check
from atcontract.runner.context import Run
from atcontract.runner.profile import Profile
from atcontract.runner.verdicts import results_of
from atcontract.settings import Settings
from atcontract.target.discovery import Discovery
from atcontract.target.target import open_target


class Hooks:
    """How a run talks to whoever started it. By default it is silent and agrees to nothing."""

    def started(self, origin: str, checks: Sequence[Check]) -> None: ...

    def finished(self, check: Check) -> None: ...

    def interrupted(self, report: Report) -> None:
        """Gets the partial report after the clean-up, before the cancellation goes on."""

    def confirm(self, question: str) -> bool:
        return False


class Interrupted(Exception):
    """The run was cancelled, and has cleaned up."""

    def __init__(self, report: Report) -> None:
        self.report = report


async def run_checks(
    settings: Settings,
    checks: Sequence[Check],
    endpoints: Mapping[str, str],
    profile: Profile,
    hooks: Hooks,
) -> Report:
    started, clock = datetime.now(UTC), time.monotonic()
    interrupted, problems = False, []
    async with open_target(settings, hooks.confirm, light=True) as target:
        hooks.started(target.origin, checks)
        run = Run(target, Discovery(target.xrpc, endpoints, target.ledger.accounts))
        jobs = [Job(check, run) for check in checks]
        audit = _Audit(run, jobs)
        target.transport.observers += [run.discovery.observe, audit]
        # Checks that are cut off still undo what they did.
        target.transport.wind_down(after=settings.max_time)
        try:
            async with asyncio.timeout(settings.max_time):
                for phase in _phases(jobs, settings):
                    await _perform_all(phase, audit, hooks)
                await asyncio.gather(*map(_find_unserved, jobs))
        except TimeoutError:
            problems.append(f"the run reached its limit of {settings.max_time:g} s (--max-time)")
        except asyncio.CancelledError:
            problems.append("the run was interrupted")
            interrupted = True
        finally:
            target.transport.observers.remove(audit)
            await run.close()
    redact, notices = target.transport.secrets.redact, list(target.notices)
    if retries := target.transport.retries:
        cause = "a gateway's error or a dropped connection"
        notices.append(f"the link is unreliable: {retries} of the requests met {cause}")
    report = Report(
        target=target.origin,
        mode=settings.mode,
        started=started.isoformat(timespec="seconds"),
        seconds=round(time.monotonic() - clock, 3),
        server_version=audit.server_version and redact(audit.server_version),
        profile=profile.name or None,
        strict=settings.strict,
        requests=audit.requests,
        results=results_of(jobs, profile),
        problems=[*target.problems, *problems],
        served=run.discovery.served,
        notices=notices,
        leftovers=target.leftovers,
    )
    if interrupted:
        raise Interrupted(report)
    return report


def _phases(jobs: Sequence[Job], settings: Settings) -> list[Sequence[Job]]:
    """Others read a supplied account without a lease, so changes to its status come last."""
    if not settings.disposable_account:
        return [jobs]
    last = [
        job
        for job in jobs
        if job.check.mode == "lifecycle" or job.check.requires.kind == "dedicated"
    ]
    return [[job for job in jobs if job not in last], last]


async def _perform_all(jobs: Sequence[Job], audit: "_Audit", hooks: Hooks) -> None:
    async def perform(job: Job) -> None:
        clock = time.monotonic()
        try:
            job.met_crash = sum(map(audit.show, await job.perform())) > 0
        except asyncio.CancelledError:
            job.context.error = job.context.error or "the run ended before this check did"
            raise
        finally:
            job.seconds = round(time.monotonic() - clock, 3)
        hooks.finished(job.check)

    try:
        async with asyncio.TaskGroup() as group:
            for job in jobs:
                group.create_task(perform(job))
    except* InputError as problems:
        raise problems.exceptions[0] from None


async def _find_unserved(job: Job) -> None:
    """Notice findings about an endpoint that turns out not to be there at all."""
    context = job.context
    for id, (first, *_) in list(context.breaches.items()):
        reply = first.exchange
        if reply is None or reply.request.origin != context.origin or not reply.request.audited:
            continue
        if (nsid := reply.request.nsid or "") in job.check.requires.endpoints:
            with suppress(Skip, Inconclusive):
                if await context.serves(nsid) is None and await context.looks_unserved(reply):
                    job.unserved[id] = Unserved(nsid)


class _Audit:
    """Shows each exchange with the target to the checks that audit it."""

    def __init__(self, run: Run, jobs: Sequence[Job]) -> None:
        self.requests = 0
        self.server_version: str | None = None
        self._run = run
        self._auditors: defaultdict[str | None, list[Job]] = defaultdict(list)
        for job in jobs:
            if job.check.audit:
                self._auditors[job.check.endpoint].append(job)

    def __call__(self, exchange: Exchange) -> None:
        self.requests += 1
        request, target = exchange.request, self._run.target
        if exchange.ok:
            self._run.succeeded.add(request.origin + request.path)
        ours = request.origin in (target.origin, target.own_origin)
        if ours and request.audited and exchange.status != 429:
            if request.nsid == "_health" and isinstance(version := exchange.get("version"), str):
                self.server_version = printable(shorten(version, 80))
            self.show(exchange)

    def show(self, exchange: Exchange) -> bool:
        """Returns whether that broke an expectation."""
        broke = False
        for endpoint in {None, exchange.request.nsid}:
            for job in self._auditors.get(endpoint, ()):
                context, before = job.context, job.context.times_broken.total()
                context.auditing = True
                with containing_faults(context):
                    if job.check.audit:
                        job.check.audit(context, exchange)
                context.auditing = False
                broke |= context.times_broken.total() > before
        return broke
