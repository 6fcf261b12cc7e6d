"""The stages of a run.

Each yields the steps that are still to be taken, which may go side by side. A step takes a set of
servers that it has to itself, and yields lines about what it found.
"""

import re
from functools import partial

from benchmarks.mutants.search import Search, apart
from benchmarks.mutants.server import SUITE
from benchmarks.mutants.stacks import MAIL_CHECKS, STACKS, USUAL_STACKS
from benchmarks.mutants.tables import EXCUSES, MISSES, read_caught, read_reasons, reason_for

# In place of a check's id: the finding takes several checks in one run.
TOGETHER = "*"
# A place with an excuse meets this many checks alone, and the others in the whole run.
_ENOUGH_FOR_AN_EXCUSE = 8
# A mutant that has survived this many checks will most likely survive the next.
_SEASONED = 3
_FEW_CHECKS = 12
_BATCH = 25


def map_reach(progress):
    """Each check runs alone, with no switch on."""

    def step(stack, id, servers):
        progress.places = progress.places or servers[stack].places()
        baseline = progress.baselines[stack, id] = servers[stack].run([id])
        yield f"{stack} {id} reaches {len(baseline.reached)} places"

    trials = [("open", MAIL_CHECKS)]
    for stack, (_, pattern) in STACKS.items():
        trials += [(stack, check.id) for check in SUITE.checks if re.search(pattern, check.id)]
    return (partial(step, *trial) for trial in trials if trial not in progress.baselines)


def map_whole_runs(progress):
    """The whole suite runs with no switch on, which reaches a few places more."""

    def step(stack, servers):
        servers[stack].close()
        baseline = progress.whole_runs[stack] = servers[stack].run([it.id for it in SUITE.checks])
        yield f"a whole run on {stack} finds {sorted(baseline.broken)}"

    return (partial(step, stack) for stack in USUAL_STACKS if stack not in progress.whole_runs)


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


def try_one_at_a_time(progress):
    """Each mutant that is left without an excuse meets all the checks that reach it, by itself.

    In a group, one switch can undo the effect of another, or cut short the check that would see it.
    """
    reasons = read_reasons()

    def step(place, servers):
        trials = sorted(
            at for at, seen in progress.baselines.copy().items() if place in seen.reached
        )
        for trial in trials if len(trials) <= _FEW_CHECKS else ():
            if place not in progress.caught:
                yield from _try(progress, servers, trial, [place])
        for stack, ids in _batches(trials) if len(trials) > _FEW_CHECKS else ():
            if place not in progress.caught:
                usual = sum(progress.baselines[stack, id].seconds for id in ids)
                broken = servers[stack].run(ids, [place], limit=20 + 2 * usual).broken
                yield from _follow_up(progress, servers, stack, broken, [place])
                if broken and place not in progress.caught:
                    yield from _try_together(progress, servers[stack], stack, ids, [place])
        progress.done.add(("alone", place))
        yield f"{place} by itself is {'caught' if place in progress.caught else 'not caught'}"

    for place in sorted(progress.reached().difference(progress.caught)):
        if reason_for(place, reasons)[0] in MISSES and ("alone", place) not in progress.done:
            yield partial(step, place)


def _batches(trials):
    """Checks to run at once, so that they share fixtures and their waits overlap."""
    for stack in STACKS:
        ids = [id for on, id in trials if on == stack]
        for start in range(0, len(ids), _BATCH):
            yield stack, ids[start : start + _BATCH]


def try_whole_runs(progress):
    """The survivors meet the whole suite, where one check's changes can show in another's."""
    ids, reasons = [check.id for check in SUITE.checks], read_reasons()

    def step(stack, labels, servers):
        server = servers[stack]
        baseline = progress.whole_runs[stack]
        left = baseline.reached.difference(progress.caught, progress.stopping)
        chosen = [place for place in left if reason_for(place, reasons)[0] in labels]
        for group in apart(chosen, progress.conflicts):
            server.close()
            broken = server.run(ids, group).broken - baseline.broken
            yield f"a whole run on {stack} with {len(group)} mutants finds {sorted(broken)}"
            # A check alone is far quicker than another whole run.
            yield from _follow_up(progress, servers, stack, broken, group)
            if broken and labels is MISSES and progress.caught.keys().isdisjoint(group):
                yield from _try_together(progress, server, stack, ids, group)
        progress.done.add(("whole", stack, labels))

    for labels in EXCUSES, MISSES:
        for stack in USUAL_STACKS:
            if ("whole", stack, labels) not in progress.done:
                yield partial(step, stack, labels)


def _follow_up(progress, servers, stack, broken, places):
    """Each check that had a finding in a larger run meets the mutants alone."""
    for id in sorted({each.partition("/")[0] for each in broken}):
        for ids in [id, MAIL_CHECKS] if id in MAIL_CHECKS.split() else [id]:
            if left := set(places).difference(progress.caught):
                if (stack, ids) not in progress.baselines:
                    progress.baselines[stack, ids] = servers[stack].run([ids])
                reached = progress.baselines[stack, ids].reached
                yield from _try(progress, servers, (stack, ids), left & reached)


def _try_together(progress, server, stack, ids, places):
    server.close()
    search = Search(server, ids, server.run(ids), progress.conflicts, findings_only=True)
    for place, broken in search.culprits(places):
        if broken:
            progress.caught[place] = (stack, TOGETHER), broken[0]
            yield f"{place}: {broken[0]}, among other checks"


STAGES = (
    map_reach,
    confirm_catches,
    try_each_check,
    try_one_at_a_time,
    map_whole_runs,
    try_whole_runs,
)
