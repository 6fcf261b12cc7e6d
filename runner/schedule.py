"""Runs checks concurrently, and reports them in the order given."""

import asyncio
import time
import traceback
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from atcontract.client.errors import Inconclusive, Skip, Unserved
from atcontract.client.exchange import Exchange
from atcontract.protocol.errors import InputError
from atcontract.protocol.text import printable, shorten
from atcontract.runner.check import Check
from atcontract.runner.context import Context
from atcontract.runner.profile import Profile
from atcontract.runner.results import CheckResult, Report
from atcontract.runner.run import Run, transport_for
from atcontract.runner.settings import Settings
from atcontract.runner.target import find_target
from atcontract.runner.verdicts import result_of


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


@dataclass(eq=False)
class _Job:
    check: Check
    context: Context
    began: bool = False
    seconds: float = 0.0


async def run_checks(
    settings: Settings,
    checks: Sequence[Check],
    endpoints: Mapping[str, str],
    profile: Profile,
    hooks: Hooks,
) -> Report:
    started, clock = datetime.now(UTC), time.monotonic()
    target = await find_target(settings)
    hooks.started(target.origin, checks)
    interrupted = False
    async with transport_for(settings, target) as transport:
        run = Run(settings, target, transport, endpoints, hooks.confirm)
        jobs = [_Job(c, Context(run, c.id, c.requires, c.expectation_ids)) for c in checks]
        audit = _Audit(run, jobs)
        transport.observers += [run.discovery.observe, audit]
        # Checks that are cut off still undo what they did.
        transport.wind_down(after=settings.max_time)
        problems = []
        try:
            async with asyncio.timeout(settings.max_time):
                for wave in _waves(jobs, settings):
                    await _perform_all(wave, hooks)
                await asyncio.gather(*map(_excuse_unserved, jobs))
        except TimeoutError:
            problems.append(f"the run reached its limit of {settings.max_time:g} s (--max-time)")
        except asyncio.CancelledError:
            problems.append("the run was interrupted")
            interrupted = True
        finally:
            leftovers = await run.close()
    redact = transport.secrets.redact
    report = Report(
        target=target.origin,
        mode=settings.mode,
        started=started.isoformat(timespec="seconds"),
        seconds=round(time.monotonic() - clock, 3),
        server_version=audit.server_version and redact(audit.server_version),
        profile=profile.name or None,
        strict=settings.strict,
        requests=audit.requests,
        results=[_result(job, profile) for job in jobs],
        problems=[redact(text) for text in (run.accounts.problem, *problems) if text],
        leftovers=[redact(text) for text in leftovers],
    )
    if interrupted:
        raise Interrupted(report)
    return report


def _waves(jobs: Sequence[_Job], settings: Settings) -> list[Sequence[_Job]]:
    """Others read a supplied account without a lease, so changes to its status come last."""
    last = [job for job in jobs if job.check.requires.kind == "dedicated"]
    if not settings.disposable_account:
        return [jobs]
    return [[job for job in jobs if job not in last], last]


async def _perform_all(jobs: Sequence[_Job], hooks: Hooks) -> None:
    try:
        async with asyncio.TaskGroup() as group:
            for job in jobs:
                group.create_task(_perform(job, hooks))
    except* InputError as problems:
        raise problems.exceptions[0] from None


async def _perform(job: _Job, hooks: Hooks) -> None:
    context, clock = job.context, time.monotonic()
    try:
        with _containing_faults(context):
            try:
                context.need_mode(job.check.mode)
                await context.meet_needs()
                job.began = True
                await job.check.body(context)
            finally:
                await context.close()
    except asyncio.CancelledError:
        context.error = context.error or "the run ended before this check did"
        raise
    finally:
        job.seconds = round(time.monotonic() - clock, 3)
    hooks.finished(job.check)


@contextmanager
def _containing_faults(context: Context) -> Iterator[None]:
    """A fault in one check makes that check an error, and leaves the others to run."""
    try:
        with context.attempt():
            yield
    except InputError:
        raise
    except Exception as fault:
        frame = traceback.extract_tb(fault.__traceback__)[-1]
        where = f"{Path(frame.filename).name}:{frame.lineno}"
        context.error = f"the check itself failed at {where}: {type(fault).__name__}: {fault}"


async def _excuse_unserved(job: _Job) -> None:
    """Withdraw findings about an endpoint that turns out not to be there at all."""
    context = discovery = job.context
    for id, breaches in list(context.breaches.items()):
        reply = breaches[0].exchange
        if reply is None or reply.request.origin != context.origin:
            continue
        nsid = reply.request.nsid or ""
        if nsid not in job.check.requires.endpoints or not reply.request.audited:
            continue
        with suppress(Skip, Inconclusive):
            if await discovery.serves(nsid) is None and await discovery.looks_unserved(reply):
                del context.breaches[id]
                context.held.clear()
                context.skipped = Unserved(nsid)


def _result(job: _Job, profile: Profile) -> CheckResult:
    context = job.context
    if not job.began:
        # What the audit saw can break a check that never ran, but cannot make it pass.
        context.held.clear()
    result = result_of(job.check, context, profile, context.secrets)
    result.seconds = job.seconds
    return result


class _Audit:
    """Shows each exchange with the target to the checks that audit it."""

    def __init__(self, run: Run, jobs: Sequence[_Job]) -> None:
        self.requests = 0
        self.server_version: str | None = None
        self._origin = run.target.origin
        self._auditors: defaultdict[str | None, list[_Job]] = defaultdict(list)
        for job in jobs:
            if job.check.audit:
                self._auditors[job.check.endpoint].append(job)

    def __call__(self, exchange: Exchange) -> None:
        self.requests += 1
        request = exchange.request
        if request.origin != self._origin or not request.audited or exchange.status == 429:
            return
        if request.nsid == "_health" and isinstance(version := exchange.get("version"), str):
            self.server_version = printable(shorten(version, 80))
        for endpoint in {None, request.nsid}:
            for job in self._auditors.get(endpoint, ()):
                with _containing_faults(job.context):
                    if job.check.audit:
                        job.check.audit(job.context, exchange)
