"""The model-based check's sequences, and what it says when one fails."""

from random import Random

from atcontract.handwritten.checks.repository.sequences import random_steps, shorten
from tests.faults.repository_writes import batch_skips_updates


def edits(steps):
    return [edit for step in steps for call in step for edit in call.edits]


def test_a_seed_gives_one_sequence():
    assert random_steps(Random(1), 10) == random_steps(Random(1), 10) != random_steps(Random(2), 10)


def test_simultaneous_calls_never_share_a_slot():
    steps = random_steps(Random(0), 300)
    assert any(len(step) > 1 for step in steps)
    for step in steps:
        slots = [edit.slot for edit in edits([step])]
        assert len(slots) == len(set(slots))


async def test_shortening_keeps_only_what_the_failure_needs():
    steps = random_steps(Random(0), 30)

    async def fails(candidate):
        return [edit.slot for edit in edits(candidate)].count(3) >= 2

    assert [edit.slot for edit in edits(await shorten(steps, fails, 500))] == [3, 3]


async def test_shortening_stops_after_its_tries():
    steps, tried = random_steps(Random(0), 30), []

    async def fails(candidate):
        tried.append(candidate)
        return False

    assert await shorten(steps, fails, 5) == steps
    assert len(tried) == 5


def test_a_failure_gives_the_seed_and_a_short_sequence(rig):
    report = rig.run(batch_skips_updates, only=["repo.model."], mode="mutate", seed=7)
    note = report["repo.model.agrees"]["get"].findings[0].note
    assert note.startswith("--seed 7; the shortest sequence found: ")
    assert "update " in note
    assert note.count(";") <= 3
