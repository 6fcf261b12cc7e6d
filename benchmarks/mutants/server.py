"""The reference PDS with its switches, and runs of checks against it."""

import asyncio
import json
import os
import signal
import tempfile
import threading
import time
from concurrent.futures import CancelledError
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from pathlib import Path

import httpx

from atcontract.local import LocalStack, provision
from atcontract.local.stack import NODE_FILES
from atcontract.profile_files.read import load_profile
from atcontract.protocol.errors import InputError
from atcontract.runner.check import Needs
from atcontract.runner.schedule import Hooks, run_checks
from atcontract.settings import Settings
from atcontract.suite import assemble
from benchmarks.mutants.search import Outcome
from tests.rig.reference import HURRY

INSTRUMENT = Path(__file__).with_name("instrument.mjs")
SUITE = assemble()
# With these lists, a profile would turn a skip into a finding.
PROFILE = replace(load_profile("reference-pds"), serves=frozenset(), judged=frozenset())
OPTIONS = {
    "mode": "lifecycle",
    "allow_load": True,
    "idle_window": 0.2,
    "interop": os.environ.get("ATCONTRACT_INTEROP"),
}


async def _send_nothing(_):
    pass


@cache
def _audit_alone(check):
    return replace(check, body=_send_nothing, requires=Needs())


def _with_audits(ids):
    """In a whole run, the other checks would audit the answers that these get."""
    chosen = (check for check in SUITE.checks if check.id in ids or check.audit)
    return [check if check.id in ids else _audit_alone(check) for check in chosen]


def _expectations(results, ids):
    """Those of the named checks that held, and those of any check that the profile would report."""
    held, broken = set(), set()
    for result in results:
        for each in result.expectations:
            if each.held and result.id in ids:
                held.add(f"{result.id}/{each.id}")
            elif each.held is False and not each.waiver:
                broken.add(f"{result.id}/{each.id}")
    return frozenset(held), frozenset(broken)


class MutableServer:
    """Starts on first use, and again after `close`, as a mutant may ruin its data or crash it."""

    def __init__(self, *, slow=False, runs_per_start=300, preload=(), **stack_options):
        self._stack_options = {"second_pds": True, "appview": True} | stack_options
        self._slow, self._preload = slow, preload
        # The firehose's history and what mutants leave behind slow a server down.
        self._runs_per_start = runs_per_start
        self._held = ExitStack()
        self._stack, self._interrupted = None, False

    def places(self):
        self._start()
        return self._client.get(self._control).json()

    def run(self, checks, switches=(), *, limit=300, hasty=False):
        """Cut off after about `limit` seconds. In `hasty` runs, checks give up waiting sooner."""
        checks = {id for each in checks for id in each.split()}
        self._start()
        # A server that a mutant keeps spinning would make the clean-up wait out each timeout.
        watchdog = threading.Timer(limit + 3, self._kill)
        watchdog.start()
        began, results, reached = time.monotonic(), [], switches
        try:
            self._switch_on(switches)
            results = self._results(checks, limit, hasty)
            reached = self._switch_on(())
        except (httpx.HTTPError, InputError):
            self.close()
        finally:
            watchdog.cancel()
        if self._interrupted:
            raise CancelledError
        self._runs += len(checks)
        if self._runs >= self._runs_per_start:
            self.close()
        seconds = time.monotonic() - began
        return Outcome(*_expectations(results, checks), frozenset(reached), seconds)

    def interrupt(self):
        """From another thread: make the run in hand and all later ones raise CancelledError."""
        self._interrupted = True
        self._kill()

    def close(self):
        self._kill()
        self._held.close()
        self._stack = None

    def _results(self, checks, limit, hasty):
        with tempfile.TemporaryDirectory() as state:
            settings = Settings(
                self._stack.url,
                state_dir=Path(state),
                allow_slow=self._slow,
                timeout=10 if len(checks) > 1 else 1.5 if hasty and not self._slow else 3,
                # A check skips if the run has no time for its longest wait.
                max_time=900 if self._slow else limit,
                **OPTIONS | self._stack.options(),
            )
            run = run_checks(settings, _with_audits(checks), SUITE.endpoints, PROFILE, Hooks())
            return asyncio.run(run).results

    def _kill(self):
        # A server that a mutant keeps spinning would not notice being asked to end.
        if self._stack:
            os.kill(self._pid, signal.SIGKILL)

    def _switch_on(self, switches):
        return self._client.post(self._control, json=list(switches)).json()

    def _start(self):
        if self._stack:
            return
        self._runs = 0
        folder = Path(self._held.enter_context(tempfile.TemporaryDirectory()))
        module, port = folder / "preload.mjs", folder / "port"
        arguments = ", ".join(json.dumps(str(it)) for it in (provision.packages(NODE_FILES), port))
        module.write_text(
            f"import {{ instrument }} from {json.dumps(INSTRUMENT.as_uri())}\n"
            f"await instrument({arguments})\n"
        )
        stack = LocalStack(preload=[HURRY, *self._preload, module], **self._stack_options)
        self._held.enter_context(stack)
        self._client = self._held.enter_context(httpx.Client(trust_env=False))
        number, pid = port.read_text().split()
        self._control, self._pid = f"http://127.0.0.1:{number}", int(pid)
        self._stack = stack
