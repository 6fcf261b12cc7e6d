"""Runs checks concurrently, and reports them in the order given."""

import asyncio
import time
import traceback
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from atcontract.client.errors import Inconclusive, Skip, Unserved
from atcontract.client.exchange import Exchange
from atcontract.protocol.errors import InputError
from atcontract.protocol.text import printable, shorten
from atcontract.runner.check import Check
from atcontract.runner.context import Context, Run
from atcontract.runner.profile import Profile
from atcontract.runner.results import Report
from atcontract.runner.settings import Settings
from atcontract.runner.verdicts import Job, result_of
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
    async with open_target(settings, hooks.confirm) as target:
        hooks.started(target.origin, checks)
        run = Run(settings, target, Discovery(target.xrpc, endpoints))
        jobs = [Job(c, Context(run, c.id, c.requires, c.expectation_ids)) for c in checks]
        audit = _Audit(target.origin, jobs)
        target.transport.observers += [run.discovery.observe, audit]
        # Checks that are cut off still undo what they did.
        target.transport.wind_down(after=settings.max_time)
        try:
            async with asyncio.timeout(settings.max_time):
                for wave in _waves(jobs, settings):
                    await _perform_all(wave, hooks)
                await asyncio.gather(*map(_find_unserved, jobs))
        except TimeoutError:
            problems.append(f"the run reached its limit of {settings.max_time:g} s (--max-time)")
        except asyncio.CancelledError:
            problems.append("the run was interrupted")
            interrupted = True
        finally:
            target.transport.observers.remove(audit)
            await run.close()
    redact = target.transport.secrets.redact
    report = Report(
        target=target.origin,
        mode=settings.mode,
        started=started.isoformat(timespec="seconds"),
        seconds=round(time.monotonic() - clock, 3),
        server_version=audit.server_version and redact(audit.server_version),
        profile=profile.name or None,
        strict=settings.strict,
        requests=audit.requests,
        results=[result_of(job, profile) for job in jobs],
        problems=[redact(text) for text in (target.pool.problem, *problems) if text],
        leftovers=target.leftovers,
    )
    if interrupted:
        raise Interrupted(report)
    return report


def _waves(jobs: Sequence[Job], settings: Settings) -> list[Sequence[Job]]:
    """Others read a supplied account without a lease, so changes to its status come last."""
    last = [job for job in jobs if job.check.requires.kind == "dedicated"]
    if not settings.disposable_account:
        return [jobs]
    return [[job for job in jobs if job not in last], last]


async def _perform_all(jobs: Sequence[Job], hooks: Hooks) -> None:
    try:
        async with asyncio.TaskGroup() as group:
            for job in jobs:
                group.create_task(_perform(job, hooks))
    except* InputError as problems:
        raise problems.exceptions[0] from None


async def _perform(job: Job, hooks: Hooks) -> None:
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

    def __init__(self, origin: str, jobs: Sequence[Job]) -> None:
        self.requests = 0
        self.server_version: str | None = None
        self._origin = origin
        self._auditors: defaultdict[str | None, list[Job]] = defaultdict(list)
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
