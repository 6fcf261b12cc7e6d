"""The stages of a run. Each yields a line after every step, and skips the steps already taken."""

import re
from collections import defaultdict

from benchmarks.mutants.search import Search, apart
from benchmarks.mutants.server import SUITE
from benchmarks.mutants.stacks import STACKS, USUAL_STACKS
from benchmarks.mutants.tables import EXCUSES, read_caught, read_reasons, reason_for

# In place of a check's id: all the checks that reach the place, in one run.
TOGETHER = "*"
# A place with an excuse meets this many checks alone, and the others in the whole run.
_ENOUGH_FOR_AN_EXCUSE = 8


def map_reach(progress, servers):
    """Each check runs alone, with no switch on."""
    progress.places = progress.places or servers["open"].places()
    for stack, (_, pattern) in STACKS.items():
        for id in (check.id for check in SUITE.checks if re.search(pattern, check.id)):
            if (stack, id) not in progress.baselines:
                baseline = progress.baselines[stack, id] = servers[stack].run([id])
                yield f"{stack} {id} reaches {len(baseline.reached)} places"


def confirm_catches(progress, servers):
    """Each mutant that an earlier run caught meets the check that caught it."""
    remembered = defaultdict(dict)
    for place, (trial, finding) in read_caught().items():
        remembered[trial][place] = finding
    for trial, findings in sorted(remembered.items()):
        if trial in progress.baselines and ("confirm", trial) not in progress.done:
            server, baseline = servers[trial[0]], progress.baselines[trial]
            confirmed = dict(_broken_again(server, [trial[1]], baseline, findings))
            progress.caught |= {place: (trial, finding) for place, finding in confirmed.items()}
            progress.done.add(("confirm", trial))
            yield f"{trial[1]} still catches {len(confirmed)} of {len(findings)}"


def _broken_again(server, checks, baseline, findings):
    def broken(*switches):
        return server.run(checks, switches, usual_seconds=baseline.seconds).broken

    for place, finding in findings.items():
        if place in baseline.reached and finding in broken(place) - baseline.broken:
            if finding not in broken():
                yield place, finding
                continue
            # This or an earlier mutant has damaged the server's data.
            server.close()
            if finding in broken(place):
                yield place, finding
            server.close()


def try_each_check(progress, servers):
    """Quickest first, each check meets the mutants that it reaches and that are still open."""
    reasons = read_reasons()

    def is_due(place, trial):
        met, (label, _) = progress.met.setdefault(place, set()), reason_for(place, reasons)
        enough = label in EXCUSES and len(met) >= _ENOUGH_FOR_AN_EXCUSE
        return not (enough or trial in met or place in progress.stopping or label == "fatal")

    for trial, baseline in sorted(progress.baselines.items(), key=lambda it: it[1].seconds):
        left = [it for it in baseline.reached - progress.caught.keys() if is_due(it, trial)]
        if left and baseline.held:
            yield from _try(progress, servers, trial, left)
            for place in left:
                progress.met[place].add(trial)
            yield f"{trial[1]} has met {len(left)} mutants"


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


def try_stopping_mutants(progress, servers):
    """Each meets all the checks that reach it in one run, as one may be about that step."""
    for place in sorted(progress.stopping):
        for stack in USUAL_STACKS:
            server = servers[stack]
            if place in progress.caught or ("stopping", place, stack) in progress.done:
                continue
            trials = [it for it, seen in progress.baselines.items() if place in seen.reached]
            if ids := [id for on, id in trials if on == stack]:
                usual = sum(progress.baselines[stack, id].seconds for id in ids)
                broken = server.run(ids, [place], usual_seconds=min(usual, 30)).broken
                yield from _follow_up(progress, servers, stack, broken, [place])
                if broken and place not in progress.caught:
                    yield from _try_together(progress, server, stack, ids, [place])
            progress.done.add(("stopping", place, stack))
            yield f"{place} on {stack}: {progress.caught.get(place, 'no finding')}"


def try_whole_runs(progress, servers):
    """The survivors meet the whole suite, where one check's changes can show in another's."""
    ids = [check.id for check in SUITE.checks]
    reasons = read_reasons()
    fatal = {place for place in progress.places if reason_for(place, reasons)[0] == "fatal"}
    for stack in USUAL_STACKS:
        if ("whole", stack) in progress.done:
            continue
        server = servers[stack]
        server.close()
        baseline = server.run(ids)
        progress.also_reached |= baseline.reached
        yield f"a whole run on {stack} finds {sorted(baseline.broken) or 'nothing'}"
        left = baseline.reached - progress.caught.keys() - progress.stopping.keys() - fatal
        groups = apart(left, progress.conflicts)
        while groups:
            group, known = groups.pop(), len(progress.conflicts)
            broken = server.run(ids, group).broken - baseline.broken
            yield f"a whole run on {stack} with {len(group)} mutants finds {sorted(broken)}"
            if not broken:
                continue
            # A check alone is far quicker than another whole run.
            yield from _follow_up(progress, servers, stack, broken, group)
            rest = set(group) - progress.caught.keys() - progress.stopping.keys()
            if len(rest) < len(group) or len(progress.conflicts) > known:
                groups += apart(rest, progress.conflicts)
            else:
                yield from _try_together(progress, server, stack, ids, group)
        progress.done.add(("whole", stack))


def _follow_up(progress, servers, stack, broken, places):
    """Each check that had a finding in a larger run meets the mutants alone."""
    for id in sorted({each.partition("/")[0] for each in broken}):
        if left := set(places) - progress.caught.keys():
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
