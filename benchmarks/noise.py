"""Whether verdicts stay right over a bad link to a live server.

Run `python -m benchmarks.noise [readonly|mutate|faults]... [--runs N] [--first-seed N]` in a
clone. The noise is that of `tests.rig.noise.Noise`. Each wrong verdict is printed as it is found.
"""

from collections import Counter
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
    """Caught means that every expectation that the fault names is broken."""
    options = fault.options(rig) if callable(fault.options) else fault.options
    # Some faults shorten the waits to suit a quiet loopback.
    options = {k: v for k, v in options.items() if k not in ("timeout", "idle_window")}
    for attempt in range(TRIES):
        noise = Noise(seed * TRIES + attempt)
        report = noise.run(rig, fault, only=sorted(fault.trips), mode=mode_of(fault), **options)
        named = [report[check][id] for check, ids in fault.trips.items() for id in ids]
        if all(expectation.held is False for expectation in named):
            return (
                "caught at once" if attempt == 0 else "caught when an incomplete run was repeated"
            )
        if not report.counts["error"]:
            break
    for line in surprises(report, fault, held=False):
        print(f"    {fault.name}: {line[:300]}")
    return "incomplete each time" if report.counts["error"] else "missed"


def faulty_servers(number, seed):
    heading(f"{number} random faults under noise")
    faults = sorted((f for f in declared_faults() if not f.repairs), key=lambda f: f.name)
    # A fault that waits for the firehose to fall silent never happens on a busy one.
    shuffled = Random(seed).sample(faults, len(faults))
    possible = [f for f in shuffled if callable(f.options) or "quiet_time" not in f.options]
    chosen, outcomes = possible[:number], Counter()
    for stack in {str(fault.stack): fault.stack for fault in chosen}.values():
        with Rig(**stack) as rig:
            for fault in (each for each in chosen if each.stack == stack):
                outcomes[outcome_of(fault, rig, seed + chosen.index(fault))] += 1
    for outcome, times in sorted(outcomes.items()):
        figure(outcome, times)
    caught = sum(times for outcome, times in outcomes.items() if outcome.startswith("caught"))
    figure("caught", caught, at_least=number)


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(["readonly", "mutate", "faults"]))
@click.option("--runs", type=int, help="Of each mode (20), or faults (50).")
@click.option("--first-seed", default=1)
@click.option("--verbose", "-v", is_flag=True, help="Also list the checks that ended in an error.")
def main(parts, runs, first_seed, verbose):
    for part in parts or ("readonly", "mutate", "faults"):
        if part == "faults":
            faulty_servers(runs or 50, first_seed)
        else:
            honest_server(part, range(first_seed, first_seed + (runs or 20)), verbose)


if __name__ == "__main__":
    main()
