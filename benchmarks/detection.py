"""Runs the whole suite against the reference PDS under each fault, and says which it catches.

Run `python -m benchmarks.detection PATTERN...` in a clone. Patterns match the names of
faults. Each fault takes up to a minute, and gives one row of TSV.

It measures unseen bugs only for faults that were written without sight of the checks, and are
declared with empty `trips` and a `mode`. detection.tsv holds the first try of one such set: the
newest fixes that a client can observe in the histories of seven other servers. Each met the checks
of its own area, and the whole suite only if those missed it. Its labels are model-labelled, and
compare findings by cause, where this script compares only expectations. The bugs that were caught
are among the faults in tests/faults, but for one whose expectation the reference breaks too.

A fault is caught when an expectation breaks that held in every run without it and is not known
to flicker. An error or a skip is no catch. Once a fault names the checks that are about it, only
those count; until then, read the expectations in its row.
"""

import sys
from fnmatch import fnmatchcase
from functools import cache

from tests.faults.test_faults import mode_of
from tests.rig.faults import declared_faults
from tests.rig.reference import Rig

BASELINE_RUNS = 2
TIMEOUT = 8


def broken(rig, mode, fault=None):
    report = rig.run(fault, mode=mode, timeout=TIMEOUT, profile="reference-pds")
    return {
        (result.id, each.id)
        for result in report.results
        for each in result.broken
        if not (each.waiver and each.waiver.intermittent)
    }


@cache
def broken_anyway(rig, mode):
    return set().union(*(broken(rig, mode) for _ in range(BASELINE_RUNS)))


def detect(rig, fault):
    """The narrowest mode that can show the fault, and the expectations that catch it there."""
    mode = mode_of(fault)
    found = broken(rig, mode, fault) - broken_anyway(rig, mode)
    return mode, sorted(each for each in found if not fault.trips or each[0] in fault.trips)


def main(patterns):
    named = [f for f in declared_faults() if any(fnmatchcase(f.name, each) for each in patterns)]
    faults = [fault for fault in named if not fault.repairs]
    print("fault", "mode", "caught", "expectations", sep="\t")
    with Rig(appview=True) as rig:
        for fault in faults:
            try:
                mode, found = detect(rig, fault)
            except AssertionError as crash:
                print(f"{fault.name} itself raised {crash.__cause__!r}", file=sys.stderr)
                continue
            names = " ".join(f"{check}/{expectation}" for check, expectation in found)
            print(fault.name, mode, "yes" if found else "no", names, sep="\t", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or sys.exit(__doc__))
