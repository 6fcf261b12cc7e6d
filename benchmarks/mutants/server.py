"""The reference PDS with its switches, and runs of checks against it."""

import json
import os
import signal
import tempfile
import threading
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import httpx

import atcontract
from atcontract.local import LocalStack, provision
from atcontract.local.stack import NODE_FILES
from atcontract.protocol.errors import InputError
from tests.rig.reference import HURRY

INSTRUMENT = Path(__file__).with_name("instrument.mjs")
LIMITS = {"timeout": 3, "idle_window": 0.2}


@dataclass(frozen=True)
class Outcome:
    """What a run saw. Expectations are spelled `check/expectation`."""

    held: frozenset
    broken: frozenset
    reached: frozenset
    seconds: float

    def differs_from(self, baseline):
        return bool(self.broken - baseline.broken or baseline.held - self.held)


class MutableServer:
    """Starts on first use, and again after `stop`, as a mutant may ruin its data or crash it."""

    def __init__(self, **stack_options):
        self._stack_options = {"second_pds": True, "appview": True} | stack_options
        self._held = ExitStack()
        self._stack = None

    def places(self):
        self._start()
        return self._client.get(self._control).json()

    def run(self, checks, switches=(), *, usual_seconds=60):
        self._start()
        # A mutant that spins or hangs would make each request wait out its timeout.
        watchdog = threading.Timer(6 + 4 * usual_seconds, os.kill, (self._pid, signal.SIGKILL))
        watchdog.start()
        began, results, reached = time.monotonic(), [], switches
        try:
            self._switch_on(switches)
            with tempfile.TemporaryDirectory() as state:
                options = self._stack.options() | LIMITS | {"state_dir": Path(state)}
                options |= {"mode": "lifecycle", "profile": "reference-pds", "only": checks}
                results = atcontract.check(self._stack.url, **options).results
            reached = self._switch_on(())
        except (httpx.HTTPError, InputError):
            self.stop()
        finally:
            watchdog.cancel()
        steady = [
            (f"{result.id}/{each.id}", each.held)
            for result in results
            for each in result.expectations
            if result.id in checks and not (each.waiver and each.waiver.intermittent)
        ]
        held, broken = (frozenset(id for id, was in steady if was is it) for it in (True, False))
        return Outcome(held, broken, frozenset(reached), time.monotonic() - began)

    def stop(self):
        self._held.close()
        self._stack = None

    def _switch_on(self, switches):
        return self._client.post(self._control, json=list(switches)).json()

    def _start(self):
        if self._stack:
            return
        folder = Path(self._held.enter_context(tempfile.TemporaryDirectory()))
        module, port = folder / "preload.mjs", folder / "port"
        arguments = ", ".join(json.dumps(str(it)) for it in (provision.packages(NODE_FILES), port))
        module.write_text(
            f"import {{ instrument }} from {json.dumps(INSTRUMENT.as_uri())}\n"
            f"await instrument({arguments})\n"
        )
        stack = LocalStack(preload=[HURRY, module], **self._stack_options)
        self._stack = self._held.enter_context(stack)
        self._client = self._held.enter_context(httpx.Client(trust_env=False))
        number, pid = port.read_text().split()
        self._control, self._pid = f"http://127.0.0.1:{number}", int(pid)
