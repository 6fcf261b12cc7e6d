"""The search and the score of `make mutants`, on stand-ins whose mutants are known."""

import pytest

from benchmarks.mutants import score as scoring
from benchmarks.mutants.progress import Progress
from benchmarks.mutants.search import Outcome, Search, apart
from benchmarks.mutants.tables import LABELS, read_caught, read_reasons, reason_for
from benchmarks.mutants.trial import named

PLACES = frozenset(f"place{number:02}" for number in range(64))


class Scripted:
    """A server with one check, `a`. `effect` gives what the switches that are reached do to it."""

    def __init__(self, effect):
        self.effect, self.runs, self.damaged = effect, 0, False

    def run(self, checks, switches=(), **_):
        self.runs += 1
        reached = PLACES - ({"place03"} if "place10" in switches else set())
        effect = self.effect(reached.intersection(switches))
        self.damaged |= effect == "damages"
        broken = frozenset(["a/b"] if effect == "breaks" or self.damaged else [])
        return Outcome(frozenset([] if effect or broken else ["a/b"]), broken, reached, 0)

    def close(self):
        self.damaged = False

    def search(self, conflicts):
        return dict(Search(self, ["a"], self.run(["a"]), conflicts).culprits(PLACES))


def test_each_culprit_is_found_in_few_runs_though_another_switch_hides_it():
    server = Scripted(lambda on: "breaks" if "place03" in on else "place40" in on and "stops")
    assert server.search([]) == {"place03": ["a/b"], "place40": []}
    assert server.runs < len(PLACES) / 2


def test_guards_that_back_each_other_up_are_no_catch_and_are_kept_apart():
    server, conflicts = Scripted(lambda on: on >= {"place05", "place50"} and "breaks"), []
    assert server.search(conflicts) == {}
    assert conflicts == [["place05", "place50"]]
    server.runs = 0
    assert server.search(conflicts) == {}
    assert server.runs <= 4


def test_damage_that_one_mutant_leaves_is_not_blamed_on_others():
    server = Scripted(lambda on: "place20" in on and "damages")
    assert server.search([]) == {"place20": ["a/b"]}


def test_a_finding_that_does_not_come_again_is_no_catch():
    outcomes = iter([None, "breaks"])
    server = Scripted(lambda _: next(outcomes, None))
    assert list(Search(server, ["a"], server.run(["a"]), []).culprits(["place00"])) == []


def test_no_group_holds_a_whole_conflict():
    assert apart("abcd", [["a", "b"], ["a", "c", "d"]]) == [["a", "c"], ["b", "d"]]


@pytest.mark.parametrize(
    ("selector", "wanted"), [("auth.js:8", 1), ("auth.js", 2), ("x/auth.js:88:2", 1), ("th.js", 0)]
)
def test_a_place_is_named_by_whole_parts(selector, wanted):
    assert len(named(["pds/x/auth.js:8:4", "pds/x/auth.js:88:2"], [selector])) == wanted


def test_a_place_without_an_excuse_counts_against_both_figures(monkeypatch):
    labels = {"f:2": "invisible", "f:3": "unreachable", "f:4": "private", "f:5": "wait"}
    reasons = {at: {"label": label, "reason": "Why."} for at, label in labels.items()}
    monkeypatch.setattr(scoring, "read_reasons", lambda: reasons)
    places = {f"f:{line}:0": {"kind": "guard", "code": "throw"} for line in range(1, 7)}
    progress = Progress(
        "",
        places=places,
        whole_runs={"open": Outcome((), (), {"f:1:0"}, 0)},
        caught={"f:1:0": None},
    )
    *_, caught, provoked = scoring.score(progress)
    assert "1 of the 3 (33.3%)" in caught and "of 4 (25.0%)" in caught
    assert "1 of the 4 (25.0%)" in provoked and "of 5 (20.0%)" in provoked


def test_every_reason_has_a_known_label_and_no_place_is_in_both_tables():
    reasons = read_reasons()
    assert {row["label"] for row in reasons.values()} <= LABELS.keys()
    assert [it for it in read_caught() if reason_for(it, reasons)[0] != "unexplained"] == []
