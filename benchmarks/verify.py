"""`verify` beside two other verifiers, and how it and `roundtrip` scale.

Inputs and peers are kept in the user's cache.
"""

import json
import multiprocessing
import shutil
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
    verify(SMALL)()  # Warms the file cache for all three.
    own, atproto, atcute = measure(jobs, runs=3, memory=True)
    figure("speed, times @atproto/repo", atproto.wall / own.wall, at_least=15)
    figure("speed, times @atcute/repo", atcute.wall / own.wall, at_least=1.5)
    figure("memory, share of @atcute/repo", own.memory / atcute.memory, at_most=0.5)


def scaling():
    size = export(LARGE).stat().st_size
    heading(f"An export of {LARGE:,} records, {size / MIB:.0f} MiB")
    for job in (verify, roundtrip):
        jobs = {f"{job.__name__}, {count:,} records": job(count) for count in (SMALL, LARGE)}
        small, large = measure(jobs, runs=3, memory=True)
        figure("time, for ten times the records", large.wall / small.wall, at_most=11)
        figure("memory, times the file", large.memory / size, at_most=2)


if __name__ == "__main__":
    beside_peers()
    scaling()
