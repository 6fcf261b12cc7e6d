"""Runs one check, and again where a lost request or changed data leaves its outcome in doubt."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from atcontract.client.errors import BrokenPrerequisite, Inconclusive, Skip, Unserved
from atcontract.client.exchange import Exchange
from atcontract.client.work import Work, current_work
from atcontract.protocol.errors import InputError
from atcontract.results.findings import Breach
from atcontract.runner.check import Check
from atcontract.runner.context import Context, Run

# How often a check runs again for each of the two reasons.
_REPEATS_ON_NEW_DATA = 2
_REPEATS_AFTER_LOST_WRITES = 6
# A link that loses one write in twenty loses the same one this often in a row 1 time in 3 million.
_HANG_UPS_OF_A_CRASH = 5


@dataclass(eq=False)
class Job:
    """One check in one run."""

    check: Check
    run: Run
    # Whether its needs were met. What the audit saw can break a check that never began,
    # but cannot make it pass.
    began: bool = False
    # Whether a broken prerequisite kept it from reaching its end.
    stopped_short: bool = False
    # Whether it ended at a crash of the server that is another check's finding.
    met_crash: bool = False
    seconds: float = 0.0
    # The expectations that broke only because an endpoint is not served.
    unserved: dict[str, Unserved] = field(default_factory=dict)
    # The attempts that were given up because live data changed.
    earlier: list[Context] = field(default_factory=list)
    # Those that a lost request ended. What they saw until then stands.
    cut_off: list[Context] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.context = self._new_context()

    async def perform(self) -> list[Exchange]:
        """Returns the requests on which the server itself ended the connection."""
        while True:
            await self._attempt()
            if self._crashed_the_server():
                return self.context.hang_ups
            if await self._lost_a_request():
                self.cut_off.append(self.context)
            elif await self._read_stale_data():
                self.earlier.append(self.context)
            else:
                return []
            self.context = self._new_context()

    def confirmed(self, id: str) -> list[Breach]:
        """What the audit saw at any time, and what the check itself saw at every attempt."""
        if id in self.unserved:
            return []
        before = [context.breaches.get(id, []) for context in self.earlier]
        audited = [breach for breaches in before for breach in breaches if breach.audited]
        repeated = all(id not in context.held or id in context.breaches for context in self.earlier)
        recorded = (context.breaches.get(id) for context in (self.context, *self.cut_off))
        last = next(filter(None, recorded), [])
        return [*audited, *(breach for breach in last if repeated or breach.audited)]

    def _new_context(self) -> Context:
        return Context(self.run, self.check.id, self.check.requires, self.check.expectation_ids)

    async def _attempt(self) -> None:
        context, self.stopped_short = self.context, False
        current_work.set(Work(self.check.id))
        with containing_faults(context):
            try:
                context.need_mode(self.check.mode)
                await context.meet_needs()
                self.began = True
                await self.check.body(context)
            except BrokenPrerequisite:
                self.stopped_short = True
                raise
            finally:
                await context.close()

    def _hung_up(self) -> bool:
        """Whether all that went wrong is that endpoints which work ended their connections."""
        context, sent = self.context, [each.request for each in self.context.hang_ups]
        ours = context.origin, context.own_origin
        working = all(r.origin in ours and r.origin + r.path in self.run.succeeded for r in sent)
        return working and 0 < len(sent) == context.times_inconclusive

    def _crashed_the_server(self) -> bool:
        """A handler that panics ends its connection. Unlike a bad link, it does so at the same
        place in every attempt."""
        needed = _HANG_UPS_OF_A_CRASH if self.context.lost_write else 2
        attempts = (*self.cut_off, self.context)[-needed:]
        sent = ([each.request for each in attempt.hang_ups] for attempt in attempts)
        places = [{(r.path, r.work.answers[r.path]) for r in requests} for requests in sent]
        return self._hung_up() and places == places[-1:] * needed

    async def _lost_a_request(self) -> bool:
        context, settings = self.context, self.context.settings
        # Writing everything again would spend a real account's budget.
        if self.check.mode != "readonly" and settings.logins and not settings.disposable_account:
            return False
        repeats = _REPEATS_AFTER_LOST_WRITES if context.lost_write else int(self._hung_up())
        if len(self.cut_off) < repeats:
            # These requests are no part of the attempt, whose answers tell where it stopped.
            current_work.set(Work(self.check.id))
            with suppress(Skip, Inconclusive):
                # An endpoint that is down altogether would also be lost at the same place.
                for each in context.hang_ups if self._hung_up() else ():
                    method, url = each.request.method, each.request.origin + each.request.path
                    await context.fetch(method, url, audited=False, repeatable=True)
                await context.refresh_fixtures()
                return True
        return False

    async def _read_stale_data(self) -> bool:
        context = self.context
        short = context.reasons or isinstance(context.skipped, BrokenPrerequisite)
        if self.check.mode != "readonly" or not (context.has_broken() or short):
            return False
        return len(self.earlier) < _REPEATS_ON_NEW_DATA and await context.refresh_fixtures()


@contextmanager
def containing_faults(context: Context) -> Iterator[None]:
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
