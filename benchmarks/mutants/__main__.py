"""Switches off the reference's refusals, steps and query filters, to see which the checks miss.

A mutant is caught when, by itself and twice, it causes a finding. An error or a skip is no catch.
A run that is stopped goes on where it was, unless the source has changed.
"""

import signal
import sys
import time
from contextlib import closing

import click

from benchmarks.mutants.progress import Progress
from benchmarks.mutants.score import score
from benchmarks.mutants.server import MutableServer
from benchmarks.mutants.stacks import STACKS
from benchmarks.mutants.stages import STAGES
from benchmarks.mutants.tables import read_caught, write_caught
from benchmarks.mutants.trial import try_places
from benchmarks.mutants.workers import Workers


def measure(minutes, count):
    progress, began = Progress.load(), time.monotonic()
    finished, earlier, saved = False, progress.seconds, began
    try:
        with closing(Workers(count)) as workers:
            for line in (line for stage in STAGES for line in workers.take(stage(progress))):
                progress.seconds = earlier + time.monotonic() - began
                print(f"{progress.seconds:5.0f} s  {line}", file=sys.stderr)
                if time.monotonic() > began + minutes * 60:
                    break
                if time.monotonic() > saved + 20:
                    progress.save()
                    saved = time.monotonic()
            else:
                finished = True
    finally:
        progress.save()
        write_caught(progress.caught if finished else read_caught() | progress.caught)
    yield from score(progress)
    yield f"It took {progress.seconds:.0f} s." if finished else "Unfinished: run this again."


def try_some(places, only, stack):
    with closing(MutableServer(**STACKS[stack][0])) as server:
        yield from try_places(server, places, only)


@click.command(help=__doc__)
@click.option("--minutes", type=float, default=float("inf"), help="Stop after about this long.")
@click.option("--workers", type=click.IntRange(1), default=3, help="Runs to make at once.")
@click.option("--place", multiple=True, help="Try only this FILE or FILE:LINE, and save nothing.")
@click.option("--only", multiple=True, help="With --place: the checks to try, by prefix.")
@click.option("--stack", type=click.Choice(STACKS), default="open", help="With --place: where.")
def main(minutes, workers, place, only, stack):
    # A server that a mutant keeps spinning does not notice that its parent has gone.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for line in try_some(place, only, stack) if place else measure(minutes, workers):
        print(line, flush=True)


if __name__ == "__main__":
    main()
