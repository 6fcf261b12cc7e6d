"""Times `atcontract verify` beside two other verifiers: whole processes, medians of several runs.

Run `python benchmarks/verify.py`. Add `--million` to see how `verify` and `roundtrip` scale.
Inputs and peers are kept in the user's cache. Needs Linux or macOS.
"""

import argparse
import json
import multiprocessing
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

import verify_input

from atcontract.local.provision import cache, digest, node, packages

PEERS = Path(__file__).parent / "verify_peers"
KEY = verify_input.KEY.public_key.did_key
MIB = 2**20


class Cost(NamedTuple):
    wall: float
    cpu: float
    memory: float


def export(count):
    file = cache() / f"benchmark-{count}-{digest(Path(verify_input.__file__))}.car"
    if not file.exists():
        # In another process: a child's peak memory is never reported as less than its parent's.
        with multiprocessing.Pool(1) as pool:
            pool.apply(verify_input.write_repo, (file, count))
    return file


def ours(*arguments):
    return [sys.executable, "-m", "atcontract", *arguments, "--json"]


def peer(script, file):
    return [node(), shutil.copy(PEERS / script, packages(PEERS)), file, KEY]


def run(command, count):
    # As after an ordinary install, Python may keep its compiled files.
    environment = os.environ | {
        "PYTHONDONTWRITEBYTECODE": "",
        "PYTHONPYCACHEPREFIX": str(cache() / "benchmark-bytecode"),
    }
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    wall = time.perf_counter() - started
    records = None if status else json.loads(output)["records"]
    if count != (records["unchanged"] if isinstance(records, dict) else records):
        sys.exit(f"{command} did not get through {count:,} records")
    memory = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(wall, usage.ru_utime + usage.ru_stime, memory)


def measure(jobs, runs):
    """Jobs take turns, so that a busy moment slows them alike."""
    rounds = [[run(*job) for job in jobs.values()] for _ in range(runs)]
    costs = [Cost(*map(median, zip(*each, strict=True))) for each in zip(*rounds, strict=True)]
    for name, (wall, cpu, memory) in zip(jobs, costs, strict=True):
        print(f"{name:34} {wall:6.2f} s wall {cpu:6.2f} s CPU {memory / MIB:6.0f} MiB")
    return costs


def report(what, ratio, *, at_least=0, at_most=float("inf")):
    target = f"at least {at_least}" if at_least else f"at most {at_most}"
    verdict = "holds" if at_least <= ratio <= at_most else "MISSED"
    print(f"  {what:48} {ratio:6.2f}  ({target}: {verdict})")


def beside_peers(runs, count=100_000):
    file = export(count)
    print(f"{count:,} records, {file.stat().st_size / MIB:.0f} MiB")
    jobs = {
        "atcontract verify": (ours("verify", file, "--key", KEY), count),
        "@atproto/repo verifyRepoCar": (peer("atproto.mjs", file), count),
        "@atcute/repo reader": (peer("atcute.mjs", file), count),
    }
    run(*jobs["atcontract verify"])  # Warms the file cache for all three.
    own, atproto, atcute = measure(jobs, runs)
    report("speed, times @atproto/repo", atproto.wall / own.wall, at_least=15)
    report("speed, times @atcute/repo", atcute.wall / own.wall, at_least=1.5)
    report("memory, share of @atcute/repo", own.memory / atcute.memory, at_most=0.5)


def scaling(runs):
    files = {count: export(count) for count in (100_000, 1_000_000)}
    for name in ("verify", "roundtrip"):
        jobs = {
            f"{name}, {count:,} records": (
                ours(name, file, *(["--key", KEY] if name == "verify" else [file])),
                count,
            )
            for count, file in files.items()
        }
        small, large = measure(jobs, runs)
        report("time, for ten times the records", large.wall / small.wall, at_most=11)
        report("memory, times the file", large.memory / files[1_000_000].stat().st_size, at_most=2)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--million", action="store_true", help="also run 1,000,000 records")
    options = parser.parse_args()
    beside_peers(options.runs)
    if options.million:
        scaling(options.runs)
