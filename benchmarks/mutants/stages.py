"""The stages of a run.

Each yields the steps that are still to be taken, which may go side by side. A step takes a set of
servers that it has to itself, and yields lines about what it found.
"""

import re
from functools import partial

from benchmarks.mutants.search import Search, apart
from benchmarks.mutants.server import SUITE
from benchmarks.mutants.stacks import STACKS, USUAL_STACKS
from benchmarks.mutants.tables import EXCUSES, read_caught, read_reasons, reason_for

# In place of a check's id: the finding takes several checks in one run.
TOGETHER = "*"
# A place with an excuse meets this many checks alone, and the others in the whole run.
_ENOUGH_FOR_AN_EXCUSE = 8
# A mutant that has survived this many checks will most likely survive the next.
_SEASONED = 3
_BATCH = 25


def map_reach(progress):
    """Each check runs alone, with no switch on."""

    def step(stack, id, servers):
        progress.places = progress.places or servers[stack].places()
        baseline = progress.baselines[stack, id] = servers[stack].run([id])
        yield f"{stack} {id} reaches {len(baseline.reached)} places"

    for stack, (_, pattern) in STACKS.items():
        for check in SUITE.checks:
            if re.search(pattern, check.id) and (stack, check.id) not in progress.baselines:
                yield partial(step, stack, check.id)


def confirm_catches(progress):
    """Each mutant that an earlier run caught meets the check that caught it."""

    def step(place, trial, finding, servers):
        if _breaks_again(servers[trial[0]], trial[1], progress.baselines[trial], place, finding):
            progress.caught[place] = trial, finding
        progress.done.add(("confirm", place))
        yield f"{place} is {'still' if place in progress.caught else 'no longer'} caught"

    for place, (trial, finding) in read_caught().items():
        settled = place in progress.caught or ("confirm", place) in progress.done
        if trial in progress.baselines and not settled:
            yield partial(step, place, trial, finding)


def _breaks_again(server, id, baseline, place, finding):
    def breaks(*switches):
        return finding in server.run([id], switches, limit=baseline.patient_limit).broken

    if place not in baseline.reached or finding in baseline.broken or not breaks(place):
        return False
    if not breaks():
        return True
    # This or an earlier mutant has damaged the server's data.
    server.close()
    again = breaks(place)
    server.close()
    return again


def try_each_check(progress):
    """Quickest first, each check meets the mutants that it reaches and that are still open."""
    reasons, being_tried = read_reasons(), set()

    def is_due(place, trial):
        met, (label, _) = progress.met.setdefault(place, set()), reason_for(place, reasons)
        enough = label in EXCUSES and len(met) >= _ENOUGH_FOR_AN_EXCUSE
        settled = place in progress.caught or place in progress.stopping or label == "fatal"
        return not (enough or settled or trial in met)

    def step(trial, servers, *, last_call):
        due = {place for place in progress.baselines[trial].reached if is_due(place, trial)}
        seasoned = {place for place in due if len(progress.met[place]) >= _SEASONED}
        # Those that another step is trying will mostly be caught by it.
        new = due - seasoned - (set() if last_call else being_tried)
        being_tried.update(new)
        for group in filter(None, (new, seasoned)):
            yield from _try(progress, servers, trial, group)
            for place in group:
                progress.met[place].add(trial)
            yield f"{trial[1]} has met {len(group)} mutants"
        being_tried.difference_update(new)

    trials = sorted(progress.baselines, key=lambda trial: progress.baselines[trial].seconds)
    for last_call in False, True:
        for trial in trials:
            if progress.baselines[trial].held:
                yield partial(step, trial, last_call=last_call)


def _try(progress, servers, trial, places):
    stack, id = trial
    search = Search(servers[stack], [id], progress.baselines[trial], progress.conflicts)
    for place, broken in search.culprits(places):
        if broken:
            own = [each for each in broken if each.startswith(f"{id}/")]
            progress.caught[place] = trial, (own or broken)[0]
        else:
            # It would spoil the groups of many other checks, so it is tried on its own.
            progress.stopping.setdefault(place, id)
        yield f"{place}: {broken[0] if broken else f'stops {id}'}"


def try_stopping_mutants(progress):
    """Each meets all the checks that reach it, as one of them may be about that very step."""

    def step(place, servers):
        for stack, ids in _batches(progress, place):
            if place not in progress.caught:
                usual = sum(progress.baselines[stack, id].seconds for id in ids)
                broken = servers[stack].run(ids, [place], limit=20 + 2 * usual).broken
                yield from _follow_up(progress, servers, stack, broken, [place])
                if broken and place not in progress.caught:
                    yield from _try_together(progress, servers[stack], stack, ids, [place])
        progress.done.add(("stopping", place))
        yield f"{place}: {progress.caught.get(place, 'no check has a finding')}"

    for place in sorted(progress.stopping.keys() - progress.caught.keys()):
        if ("stopping", place) not in progress.done:
            yield partial(step, place)


def _batches(progress, place):
    """The checks that reach a place, to run many at once, so that their waits overlap."""
    trials = [trial for trial, seen in progress.baselines.copy().items() if place in seen.reached]
    for stack in STACKS:
        ids = sorted(id for on, id in trials if on == stack)
        for start in range(0, len(ids), _BATCH):
            yield stack, ids[start : start + _BATCH]


def try_whole_runs(progress):
    """The survivors meet the whole suite, where one check's changes can show in another's."""
    ids, reasons = [check.id for check in SUITE.checks], read_reasons()
    fatal = {place for place in progress.places if reason_for(place, reasons)[0] == "fatal"}

    def still_open(places):
        return set(places).difference(progress.caught, progress.stopping, fatal)

    def step(stack, servers):
        server = servers[stack]
        server.close()
        baseline = server.run(ids)
        progress.also_reached |= baseline.reached
        yield f"a whole run on {stack} finds {sorted(baseline.broken)}"
        groups = apart(still_open(baseline.reached), progress.conflicts)
        while groups:
            group, known = groups.pop(), len(progress.conflicts)
            server.close()
            broken = server.run(ids, group).broken - baseline.broken
            yield f"a whole run on {stack} with {len(group)} mutants finds {sorted(broken)}"
            if not broken:
                continue
            # A check alone is far quicker than another whole run.
            yield from _follow_up(progress, servers, stack, broken, group)
            if len(still_open(group)) < len(group) or len(progress.conflicts) > known:
                groups += apart(still_open(group), progress.conflicts)
            else:
                yield from _try_together(progress, server, stack, ids, group)
        progress.done.add(("whole", stack))

    return (partial(step, it) for it in USUAL_STACKS if ("whole", it) not in progress.done)


def _follow_up(progress, servers, stack, broken, places):
    """Each check that had a finding in a larger run meets the mutants alone."""
    for id in sorted({each.partition("/")[0] for each in broken}):
        if left := set(places).difference(progress.caught):
            if (stack, id) not in progress.baselines:
                progress.baselines[stack, id] = servers[stack].run([id])
            reached = progress.baselines[stack, id].reached
            yield from _try(progress, servers, (stack, id), left & reached)


def _try_together(progress, server, stack, ids, places):
    server.close()
    search = Search(server, ids, server.run(ids), progress.conflicts, findings_only=True)
    for place, broken in search.culprits(places):
        if broken:
            progress.caught[place] = (stack, TOGETHER), broken[0]
            yield f"{place}: {broken[0]}, among other checks"


STAGES = (map_reach, confirm_catches, try_each_check, try_stopping_mutants, try_whole_runs)
