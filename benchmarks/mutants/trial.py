"""Tries named places against named checks, for whoever writes a check to catch one."""

from atcontract.selection import select
from benchmarks.mutants.search import Search
from benchmarks.mutants.server import SUITE


def named(places, selectors):
    """The ids that hold a selector, such as `helpers/auth.js:88` or `pipethrough.js`."""
    return [id for id in places if any(f"/{it}:" in f"/{id}:" for it in selectors)]


def try_places(server, selectors, only):
    """Yield a line for each place: which of the checks reach it, and what its mutant does there."""
    places = server.places()
    checks = [check.id for check in select(SUITE.checks, only, ())]
    baselines = {id: server.run([id]) for id in checks}
    for place in named(places, selectors):
        yield f"{place}  {places[place]['code'][:100]}"
        reaching = [id for id in checks if place in baselines[id].reached]
        if not reaching:
            yield "    not reached"
        for id in reaching:
            broken = dict(Search(server, [id], baselines[id], []).culprits([place])).get(place)
            if broken:
                yield f"    CAUGHT by {', '.join(broken)}"
                break
            yield f"    {'survives' if broken is None else 'only cuts short'} {id}"
