"""Switches off the reference's refusals, steps and query filters, to see which the checks miss.

Each check runs alone once, which shows the places that it reaches. Then, quickest check first,
it runs with all of those switched that no check has caught yet. A mutant is caught when, by
itself and twice, it breaks an expectation that holds without it. An error or a skip is no catch.

Progress is kept in build/, and only new or changed checks are run again. Delete the file there
after a change to the runner or the kit.
"""

import re
import signal
import sys
import time
from contextlib import ExitStack

import click

from atcontract.suite import assemble
from benchmarks.mutants.progress import Progress, fingerprint
from benchmarks.mutants.score import print_score
from benchmarks.mutants.search import culprits
from benchmarks.mutants.server import MutableServer
from benchmarks.mutants.trial import try_places

# The options of each stack, and the checks to run on it.
STACKS = {
    "open": ({}, r"."),
    "invites": ({"invites": True}, r"(?i)invite|signup|createAccount|migration\.inbound"),
}


def map_reach(progress, servers):
    current = {
        f"{stack} {check.id}": fingerprint(check)
        for stack, (_, pattern) in STACKS.items()
        for check in assemble().checks
        if re.search(pattern, check.id)
    }
    same = {k: it for k, it in progress.checks.items() if current.get(k) == it["fingerprint"]}
    if stale := {key.split()[1] for key in progress.checks.keys() - same.keys()}:
        caught = progress.caught.items()
        progress.caught = {place: by for place, by in caught if by.partition("/")[0] not in stale}
    progress.checks = same
    for key in sorted(current.keys() - same.keys()):
        stack, id = key.split()
        progress.places = progress.places or servers[stack].places()
        outcome = servers[stack].run([id])
        reaches = sorted(outcome.reached) if outcome.held else []
        entry = {"reaches": reaches, "seconds": outcome.seconds, "tried": False}
        progress.checks[key] = entry | {
            "fingerprint": current[key],
            "broken": sorted(outcome.broken),
        }
        yield f"{key} reaches {len(reaches)} places"


def try_each_check(progress, servers):
    for key, entry in sorted(progress.checks.items(), key=lambda item: item[1]["seconds"]):
        if entry["tried"]:
            continue
        stack, id = key.split()
        if left := set(entry["reaches"]) - progress.caught.keys() - progress.stopping.keys():
            server = servers[stack]
            for place, broken in culprits(server, [id], server.run([id]), left):
                if broken:
                    progress.caught[place] = broken[0]
                else:
                    # It would spoil the groups of many other checks, so it is tried on its own.
                    progress.stopping[place] = False
                yield f"{place}: {broken[0] if broken else f'stops {id}'}"
        entry["tried"] = True
        yield f"{key} is tried, with {len(left)} places"


def try_stopping_mutants(progress, servers):
    """Each against all the checks that reach it, as one of them may be about the step."""
    for place in [place for place, tried in progress.stopping.items() if not tried]:
        keys = [key.split() for key, it in progress.checks.items() if place in it["reaches"]]
        for stack, server in servers.items():
            ids = [id for on, id in keys if on == stack]
            if not ids or place in progress.caught:
                continue
            known = {each for it in progress.checks.values() for each in it["broken"]}
            suspects = server.run(ids, [place], usual_seconds=15).broken - known
            server.stop()
            for id in sorted({each.partition("/")[0] for each in suspects}):
                if broken := dict(culprits(server, [id], server.run([id]), [place])).get(place):
                    progress.caught[place] = broken[0]
                    break
        progress.stopping[place] = True
        yield f"{place}: {progress.caught.get(place, 'breaks nothing')}"


@click.command(help=__doc__)
@click.option("--minutes", type=float, default=float("inf"), help="Stop after about this long.")
@click.option("--place", multiple=True, help="Try only this FILE or FILE:LINE, and save nothing.")
@click.option("--only", multiple=True, help="The checks to try it against, by prefix.")
@click.option("--invites", is_flag=True, help="With --place: require invites.")
def main(minutes, place, only, invites):
    # A server that a mutant keeps spinning does not notice that its parent has gone.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if place:
        with ExitStack() as held:
            held.callback((server := MutableServer(invites=invites)).stop)
            for line in try_places(server, place, only):
                print(line, flush=True)
        return
    progress, deadline = Progress.load(), time.monotonic() + minutes * 60
    with ExitStack() as held:
        servers = {name: MutableServer(**options) for name, (options, _) in STACKS.items()}
        for server in servers.values():
            held.callback(server.stop)
        stages = (map_reach, try_each_check, try_stopping_mutants)
        steps = (step for stage in stages for step in stage(progress, servers))
        while time.monotonic() < deadline and (step := next(steps, None)):
            progress.save()
            print(step, file=sys.stderr)
    print_score(progress)


if __name__ == "__main__":
    main()
