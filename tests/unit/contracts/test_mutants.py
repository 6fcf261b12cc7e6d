"""The search of `make mutants`, on a stand-in whose mutants are known."""

from benchmarks.mutants.score import LABELS, reasons
from benchmarks.mutants.search import culprits
from benchmarks.mutants.server import Outcome

PLACES = frozenset(f"place{number:02}" for number in range(64))


class Scripted:
    """place03 breaks the check, place40 stops it, and place10 keeps it from reaching place03."""

    runs = 0

    def run(self, checks, switches=(), usual_seconds=0):
        self.runs += 1
        reached = PLACES - ({"place03"} if "place10" in switches else set())
        broken = frozenset(["a/b"] if "place03" in reached.intersection(switches) else [])
        held = frozenset([] if broken or "place40" in switches else ["a/b"])
        return Outcome(held, broken, reached, 0)


def test_each_culprit_is_found_in_few_runs_though_another_switch_hides_it():
    server = Scripted()
    found = dict(culprits(server, ["a"], server.run(["a"]), PLACES))
    assert found == {"place03": ["a/b"], "place40": []}
    assert server.runs < len(PLACES) / 2


def test_every_reason_has_a_known_label():
    assert {row["label"] for row in reasons().values()} == LABELS.keys()
