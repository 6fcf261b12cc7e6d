"""`verify` beside other verifiers, and how it and `roundtrip` scale.

Inputs and peers are kept in the user's cache. goat is measured if it is on the PATH.
"""

import json
import multiprocessing
import re
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from atcontract.local.provision import cache, digest, node, packages
from benchmarks import verify_input
from benchmarks.timing import ATCONTRACT, MIB, Job, figure, heading, measure

PEERS = Path(__file__).parent / "verify_peers"
KEY = verify_input.KEY.public_key.did_key
SMALL, LARGE = 100_000, 1_000_000


def export(count):
    file = cache() / f"benchmark-{count}-{digest(Path(verify_input.__file__))}.car"
    if not file.exists():
        # In another process: a child's peak memory is never reported as less than its parent's.
        with multiprocessing.Pool(1) as pool:
            pool.apply(verify_input.write_repo, (file, count))
    return file


def reading(count, command):
    def read_them_all(output):
        records = json.loads(output)["records"]
        return count == (records["unchanged"] if isinstance(records, dict) else records)

    return Job(command, read_them_all)


def verify(count):
    return reading(count, [*ATCONTRACT, "verify", export(count), "--key", KEY, "--json"])


def roundtrip(count):
    return reading(count, [*ATCONTRACT, "roundtrip", export(count), export(count), "--json"])


def peer(script):
    installed = shutil.copy(PEERS / script, packages(PEERS))
    return reading(SMALL, [node(), installed, export(SMALL), KEY])


def beside_peers():
    heading(f"An export of {SMALL:,} records, {export(SMALL).stat().st_size / MIB:.0f} MiB")
    jobs = {
        "atcontract verify": verify(SMALL),
        "@atproto/repo verifyRepoCar": peer("atproto.mjs"),
        "@atcute/repo reader": peer("atcute.mjs"),
    }
    if goat := shutil.which("goat"):
        # It checks hashes and reads the tree, but checks neither records nor the signature.
        inspect = [goat, "repo", "inspect", export(SMALL)]
        jobs["goat repo inspect"] = Job(inspect, lambda output: b"Revision" in output)
    verify(SMALL)()  # Warms the file cache for all of them.
    own, atproto, atcute, *others = measure(jobs, runs=5, memory=True)
    figure("speed, times @atproto/repo", atproto.wall / own.wall, at_least=20)
    figure("speed, times @atcute/repo", atcute.wall / own.wall, at_least=2)
    for other in others:
        figure("speed, times goat repo inspect, which does less", other.wall / own.wall)


def peak_of_all_processes(job):
    """The largest sum of proportional set sizes, which counts a shared page once. Linux only."""
    peak = 0
    with subprocess.Popen(job.command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            # A process may end between two reads.
            with suppress(OSError, TypeError):
                pid = process.pid
                workers = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
                rollups = (
                    Path(f"/proc/{each}/smaps_rollup").read_text() for each in (pid, *workers)
                )
                peak = max(peak, sum(int(re.search(r"Pss: +(\d+)", text)[1]) for text in rollups))
            time.sleep(0.02)
    return peak * 1024


def scaling():
    size = export(LARGE).stat().st_size
    heading(f"An export of {LARGE:,} records, {size / MIB:.0f} MiB")
    for job in (verify, roundtrip):
        jobs = {f"{job.__name__}, {count:,} records": job(count) for count in (SMALL, LARGE)}
        small, large = measure(jobs, runs=3, memory=True)
        figure("time, for ten times the records", large.wall / small.wall)
        if sys.platform == "linux":
            memory = peak_of_all_processes(job(LARGE))
            figure("memory of all processes, times the file", memory / size, at_most=1)


if __name__ == "__main__":
    beside_peers()
    scaling()
