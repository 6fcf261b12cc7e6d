"""Whether verdicts stay right over a bad link to a live server.

Run `python -m benchmarks.noise [readonly|mutate|faults]... [--runs N] [--first-seed N]` in a
clone. The noise is that of `tests.rig.noise.Noise`. Each wrong verdict is printed as it is found.
"""

from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from itertools import chain
from random import Random

import click

from benchmarks.timing import figure, heading
from tests.faults.test_faults import mode_of, surprises
from tests.rig.faults import declared_faults
from tests.rig.noise import Noise, other_verdicts, wrong_verdicts
from tests.rig.reference import HURRY, Rig

PROFILE = "reference-pds"
PRELOAD = [HURRY, HURRY.with_name("log_crashes.mjs")]
# An incomplete run says that it should be repeated, as its user would do.
TRIES = 3


def crashes(rig):
    """The server's own words for each 500, which tell a fault of its own from one of the rig."""
    lines = (rig.stack.folder / "node.log").read_text().splitlines()
    return {line for line in lines if line.startswith("500 from ")}


def honest_server(mode, seeds, verbose):
    heading(f"{len(seeds)} {mode} runs of the reference under noise")
    wrong = same = errors = 0
    with Rig(appview=mode != "readonly", preload=PRELOAD) as rig:
        quiet = [rig.run(mode=mode, profile=PROFILE) for _ in range(2)]
        seen = crashes(rig)
        for seed in seeds:
            report = Noise(seed).run(rig, mode=mode, profile=PROFILE)
            lines = list(wrong_verdicts(report, *quiet))
            changed = list(other_verdicts(report, quiet[-1]))
            wrong, same = wrong + len(lines), same + (not changed)
            errors += report.counts["error"]
            print(f"  seed {seed}: {report.seconds:.0f} s, {len(changed)} verdicts differ")
            details = [*changed, *report.problems, *report.leftovers] if verbose else []
            new, seen = crashes(rig) - seen, crashes(rig)
            for line in (*lines, *sorted(new if lines else ()), *details):
                print(f"    {line[:300]}")
    figure("new findings and skips", wrong, at_most=0)
    figure("checks that ended in an error, on average", errors / len(seeds))
    at_least = 0.95 * len(seeds) if mode == "readonly" else None
    figure("runs with exactly the quiet run's verdicts", same, at_least=at_least)


def outcome_of(fault, rig, seed):
    """A fault is caught when one of the expectations that it names is broken."""
    options = fault.options(rig) if callable(fault.options) else fault.options
    # Some faults shorten the waits to suit a quiet loopback.
    options = {k: v for k, v in options.items() if k not in ("timeout", "idle_window")}
    for attempt in range(TRIES):
        noise = Noise(seed * TRIES + attempt)
        report = noise.run(rig, fault, only=sorted(fault.trips), mode=mode_of(fault), **options)
        broken = [
            report[check][id].held is False for check in fault.trips for id in fault.trips[check]
        ]
        if any(broken) or not report.counts["error"]:
            break
    if not any(broken):
        outcome = "incomplete each time" if report.counts["error"] else "missed"
    elif attempt:
        outcome = "caught when an incomplete run was repeated"
    else:
        outcome = "caught at once" if all(broken) else "caught at once, by fewer expectations"
    for line in () if all(broken) else surprises(report, fault, held=False):
        print(f"    {fault.name}, {outcome}: {line[:300]}", flush=True)
    return outcome


def outcomes_of(seeds):
    """For each fault that `seeds` names."""
    faults, outcomes = [f for f in declared_faults() if f.name in seeds], []
    for stack in {str(fault.stack): fault.stack for fault in faults}.values():
        with Rig(**stack) as rig:
            outcomes += [outcome_of(f, rig, seeds[f.name]) for f in faults if f.stack == stack]
    return outcomes


def faulty_servers(number, seed, workers):
    names = sorted(f.name for f in declared_faults() if not (f.repairs or f.needs_silence))
    chosen = Random(seed).sample(names, min(number, len(names)))
    heading(f"{len(chosen)} random faults under noise")
    seeds = [(name, seed + index) for index, name in enumerate(chosen)]
    with ProcessPoolExecutor(workers) as pool:
        shares = pool.map(outcomes_of, (dict(seeds[n::workers]) for n in range(workers)))
        outcomes = Counter(chain.from_iterable(shares))
    for outcome, times in sorted(outcomes.items()):
        figure(outcome, times)
    caught = sum(times for outcome, times in outcomes.items() if outcome.startswith("caught"))
    figure("caught", caught, at_least=len(chosen))


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(["readonly", "mutate", "faults"]))
@click.option("--runs", type=int, help="Of each mode (20), or faults (50).")
@click.option("--first-seed", default=1)
@click.option("--workers", default=4, help="Faults that are tried at once, each on its own server.")
@click.option("--verbose", "-v", is_flag=True, help="Also list the checks that ended in an error.")
def main(parts, runs, first_seed, workers, verbose):
    for part in parts or ("readonly", "mutate", "faults"):
        if part == "faults":
            faulty_servers(runs or 50, first_seed, workers)
        else:
            honest_server(part, range(first_seed, first_seed + (runs or 20)), verbose)


if __name__ == "__main__":
    main()
