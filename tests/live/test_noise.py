"""A quick slice of `benchmarks.noise`: a bad link and a live server change no verdict."""

import pytest

from tests.faults import repository_reads as reads
from tests.faults.contracts import ignores_the_cursor
from tests.faults.repository_storage import listed_head_is_tree_root
from tests.rig import error, fault
from tests.rig.noise import Noise, findings, other_verdicts, wrong_verdicts

# Shorter round trips than the benchmark's, to save time, and so more errors to make up for it.
QUICK = {"jitter": 0.1, "gateway_errors": 0.08}


@pytest.fixture(scope="module")
def own_rig(rig_with):
    """The owner's commits would lengthen the shared rig's history."""
    return rig_with(second_pds=False)


def test_a_read_only_run_gives_the_quiet_verdicts(own_rig):
    quiet, noisy = own_rig.run(), Noise(1, **QUICK).run(own_rig)
    assert list(wrong_verdicts(noisy, quiet)) == []
    assert list(other_verdicts(noisy, quiet)) == []


def test_a_writing_run_blames_the_server_for_nothing(own_rig):
    options = {"mode": "mutate", "only": ["repo.swap.record", "auth.session."]}
    quiet, noisy = own_rig.run(**options), Noise(2, **QUICK).run(own_rig, **options)
    assert list(wrong_verdicts(noisy, quiet)) == []
    assert noisy.counts["pass"] > 0


def test_a_fault_is_still_caught(own_rig):
    @fault({}, on="sync.listRepos")
    async def crashes(call):
        return error(500, "InternalServerError")

    report = Noise(3, **QUICK).run(own_rig, crashes, only="contract.com.atproto.sync.listRepos")
    assert findings(report)
    assert report.exit_status == 1


def test_a_busy_owner_does_not_hide_a_collection_that_is_left_out(own_rig):
    @fault({}, on="repo.describeRepo")
    async def omits_one(call):
        del (await call.success()).json["collections"][-1:]

    noise = Noise(4, gateway_errors=0, jitter=0.05, events_per_second=0, owner_pause=0.01)
    report = noise.run(own_rig, omits_one, only="repo.export.valid")
    assert findings(report) == {("repo.export.valid", "described")}


@pytest.mark.parametrize(
    "declared",
    [
        ignores_the_cursor,
        reads.false_is_true,
        reads.latest_commit_is_unserved,
        reads.lists_nothing_for_a_handle,
        listed_head_is_tree_root,
    ],
    ids=lambda each: each.name,
)
def test_a_busy_owner_hides_no_fault_of_reading(own_rig, declared):
    noise = Noise(6, gateway_errors=0, jitter=0.01, events_per_second=0, owner_pause=0.05)
    check, (expectation, *_) = next(iter(declared.trips.items()))
    assert (check, expectation) in findings(noise.run(own_rig, declared, only=check))


def test_a_busy_owner_does_not_hide_a_wrong_head(own_rig):
    noise = Noise(5, gateway_errors=0, jitter=0.05, events_per_second=0, owner_pause=0.05)
    report = noise.run(own_rig, reads.latest_commit_is_another, only="repo.head.agrees")
    assert ("repo.head.agrees", "latest") in findings(report)
