"""Times whole processes, and prints figures beside their targets."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import median_low
from typing import NamedTuple

from atcontract.local.provision import cache

MIB = 2**20
ATCONTRACT = (sys.executable, "-m", "atcontract")


class Cost(NamedTuple):
    wall: float
    cpu: float
    memory: float
    output: bytes


@dataclass(frozen=True)
class Job:
    command: Sequence[object]
    # Given the standard output, whether the work was really done.
    did_the_work: Callable[[bytes], object] = bool
    statuses: Sequence[int] = (0,)
    variables: Mapping[str, str] = field(default_factory=dict, repr=False)

    def __call__(self):
        # As after an ordinary install, Python may keep its compiled files.
        compiled = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": cache() / "bytecode"}
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("ATCONTRACT_")}
        environment = {**inherited, **compiled, **self.variables}
        started = time.perf_counter()
        with subprocess.Popen(self.command, stdout=subprocess.PIPE, env=environment) as process:
            output = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - started
        if os.waitstatus_to_exitcode(status) not in self.statuses or not self.did_the_work(output):
            sys.exit(f"{self.command} did not do its work")
        memory = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return Cost(wall, usage.ru_utime + usage.ru_stime, memory, output)


def python(code):
    return Job([sys.executable, "-c", f"{code}; print('done')"])


def measure(jobs, runs, *, memory=False):
    """Print and return each job's medians. Jobs take turns, so a busy moment slows them alike."""
    rounds = [[job() for job in jobs.values()] for _ in range(runs)]
    costs = [_typical(each) for each in zip(*rounds, strict=True)]
    for name, cost in zip(jobs, costs, strict=True):
        peak = f" {cost.memory / MIB:5.0f} MiB" if memory else ""
        print(f"  {name:52}{cost.wall:8.3f} s wall {cost.cpu:7.3f} s CPU{peak}")
    return costs


def _typical(costs):
    """The run with the median wall time, with the median of each other figure."""
    wall, cpu, memory = map(median_low, list(zip(*costs, strict=True))[:3])
    return next(cost for cost in costs if cost.wall == wall)._replace(cpu=cpu, memory=memory)


def heading(text):
    print(f"\n{text}")


def figure(what, value, *, at_least=None, at_most=None):
    verdict = ""
    if at_least is not None:
        verdict = f"at least {at_least:g}: {'holds' if value >= at_least else 'MISSED'}"
    if at_most is not None:
        verdict = f"at most {at_most:g}: {'holds' if value <= at_most else 'MISSED'}"
    number = f"{value:8}" if isinstance(value, int) else f"{value:8.2f}"
    print(f"  {what:52}{number}  {verdict}".rstrip())
