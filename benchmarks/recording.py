"""Records a run's requests, each with what it had to wait for."""

import asyncio
import time
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import NamedTuple
from unittest.mock import patch

import atcontract
from atcontract.client.exchange import Exchange, Request
from atcontract.client.transport import Transport


class Cause(NamedTuple):
    """The answer that let something happen, and the wait for timers and events since then."""

    step: "Step | None"
    wait: float = 0.0


@dataclass(eq=False)
class Step:
    request: Request
    cause: Cause = field(repr=False)
    # None if the run's own rules refused it, or nothing answered.
    reply: Exchange | None = None
    # From sending to the server's own stamp, so that no time in our event loop counts.
    seconds: float = 0.0


class Recording(NamedTuple):
    report: atcontract.Report
    seconds: float
    steps: list[Step]
    ending: Cause


class _TracingLoop(asyncio.SelectorEventLoop):
    """Hands a cause on from each callback to those that it schedules."""

    def __init__(self):
        self._cause = self._latest = None
        super().__init__()
        self._latest_at = self.time()

    @property
    def cause(self):
        # A stream's frame or a mail has none, so it keeps its distance from the latest answer.
        return self._cause or Cause(self._latest, self.time() - self._latest_at)

    def answered(self, step):
        self._cause, self._latest, self._latest_at = Cause(step), step, self.time()

    def call_soon(self, callback, *args, context=None):
        return super().call_soon(self._call, self.cause, callback, args, context=context)

    def call_at(self, when, callback, *args, context=None):
        step, wait = self.cause
        cause = Cause(step, wait + when - self.time())
        return super().call_at(when, self._call, cause, callback, args, context=context)

    def _call(self, cause, callback, args):
        self._cause = cause
        try:
            callback(*args)
        finally:
            self._cause = None


def record(target, **options):
    """Run the library. The time leaves out loading the suite."""
    steps, current = [], ContextVar("step")
    once, exchange = Transport._once, Transport._exchange

    async def traced_once(transport, request):
        current.set(step := Step(request, loop.cause))
        steps.append(step)
        try:
            return await once(transport, request)
        finally:
            loop.answered(step)

    async def timed_exchange(transport, request, proxy):
        step, sent = current.get(), time.time()
        step.reply = reply = await exchange(transport, request, proxy)
        step.seconds = float(reply.headers.get("Answered-At", reply.received_at)) - sent
        return reply

    async def run():
        started = time.perf_counter()
        report = await atcontract.check_async(target, **options)
        return Recording(report, time.perf_counter() - started, steps, loop.cause)

    with (
        patch.multiple(Transport, _once=traced_once, _exchange=timed_exchange),
        asyncio.Runner(loop_factory=_TracingLoop) as runner,
    ):
        loop = runner.get_loop()
        return runner.run(run())
