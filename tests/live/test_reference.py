"""Whole runs against the reference, configured in each way that operators run it.

ATCONTRACT_REPEATS=10 repeats each on a new server, to show that the verdicts never vary.
"""

import asyncio
import os

import pytest

import atcontract
from atcontract.api import run as run_with_hooks
from atcontract.generated.contracts import CONTRACTS
from atcontract.handwritten.notes import NOTES
from atcontract.local import LocalStack
from atcontract.local.seed import seed
from atcontract.profile_files.read import load_profile
from atcontract.runner.schedule import Hooks
from tests.rig.wire import SignedIn, dids_on, holdings

REPEATS = int(os.environ.get("ATCONTRACT_REPEATS", "1"))
SERVED = load_profile("reference-pds").serves


def nothing_but_the_url(stack):
    return {}


def everything(stack):
    return stack.options()


def an_invite_code(stack):
    return {"invite_code": stack.invite_code, "plc_url": stack.plc_url}


def an_account(stack):
    return {"identifier": stack.account.handle, "password": stack.account.password}


def everything_and_an_account(stack):
    return everything(stack) | an_account(stack)


def run(tmp_path, mode, given, **configuration):
    reports = []
    for number in range(REPEATS):
        with LocalStack(**configuration) as stack:
            accounts = [stack.account, asyncio.run(seed(stack.url, "bob.test", stack.invite_code))]
            before = [holdings(stack.url, account) for account in accounts]
            options = {"state_dir": tmp_path / str(number), **given(stack)}
            report = atcontract.check(stack.url, mode=mode, profile="reference-pds", **options)
            assert [holdings(stack.url, account) for account in accounts] == before
            assert len(dids_on(stack.url)) == len(accounts) + len(report.leftovers)
            assert not stack.other_url or dids_on(stack.other_url) == []
        assert [(r.id, r.reason) for r in report.results if r.verdict == "error"] == []
        unwaived = [(r.id, each) for r in report.results for each in r.broken if not each.waiver]
        assert (unwaived, report.problems, report.exit_status) == ([], [], 0)
        reports.append({result.id: result.verdict for result in report.results})
        assert reports[-1] == reports[0]
    return report


def called_with_success(report, nsids):
    base_request = {contract.nsid: contract.sampled[""].id for contract in CONTRACTS}
    return {nsid for nsid in nsids if report[f"contract.{nsid}"][base_request[nsid]].held}


@pytest.mark.parametrize("appview", [False, True])
def test_read_only(tmp_path, appview):
    report = run(tmp_path, "readonly", nothing_but_the_url, appview=appview)
    public = {nsid for nsid in SERVED if (NOTES[nsid].effect, NOTES[nsid].auth) == ("read", "none")}
    assert called_with_success(report, public) == public


@pytest.mark.parametrize(
    ("given", "configuration"),
    [
        (everything, {"rate_limits": True}),
        (an_invite_code, {"invites": True, "appview": True}),
    ],
)
def test_mutate(tmp_path, given, configuration):
    report = run(tmp_path, "mutate", given, **configuration)
    assert report["repo.commit.rev-monotonic"].verdict == "pass"


def test_runs_in_a_row_leave_a_real_account_as_it_was_and_able_to_post(tmp_path):
    with LocalStack(appview=True, rate_limits=True) as stack:
        before, owner = holdings(stack.url, stack.account), SignedIn(stack.url, stack.account)
        options = {"profile": "reference-pds", "state_dir": tmp_path, **an_account(stack)}
        reports = []
        for _ in range(REPEATS):
            reports.append(atcontract.check(stack.url, mode="mutate", **options))
            note = {"repo": owner.did, "collection": "com.example.owner.note", "rkey": "a"}
            assert owner.send("repo.createRecord", note | {"record": {}}).status == 200
            assert owner.send("repo.deleteRecord", note).status == 200
        assert holdings(stack.url, stack.account) == before
    assert [report.leftovers for report in reports] == [[]] * REPEATS
    first = reports[0]
    assert (first.exit_status, [r.id for r in first.results if "at most 60" in str(r.reason)]) == (
        0,
        [],
    )
    judged = {
        r.id.partition(".")[0] for r in first.results if r.mode == "mutate" and r.verdict == "pass"
    }
    assert judged >= {"repo", "blob", "firehose", "auth", "oauth"}


def test_lifecycle(tmp_path):
    report = run(tmp_path, "lifecycle", everything_and_an_account, appview=True, second_pds=True)
    assert (report.leftovers, report.stale_waivers) == ([], [])
    assert called_with_success(report, SERVED) == SERVED
    evaluated = [each for each in report.requirements if each.standing in ("passed", "waived")]
    assert len(evaluated) >= 350


async def test_an_interrupted_lifecycle_run_leaves_things_as_they_were(rig, tmp_path):
    class Impatient(Hooks):
        def finished(self, check):
            if check.mode == "lifecycle" and len(dids_on(rig.url)) > 10:
                running.cancel()
                self.finished = lambda _: None

    with rig.under(None):
        accounts = [rig.stack.account, supplied := rig.new_account()]
        before = [holdings(rig.url, account) for account in accounts]
        login = {"identifier": supplied.handle, "password": supplied.password}
        options = {"mode": "lifecycle", "state_dir": tmp_path, **login, **rig.options()}
        settings = atcontract.Settings(rig.url, **options)
        running = asyncio.create_task(run_with_hooks(settings, Impatient()))
        with pytest.raises(asyncio.CancelledError):
            await running
        assert [holdings(rig.url, account) for account in accounts] == before
        assert set(dids_on(rig.url)) == {account.did for account in accounts}
        assert dids_on(rig.stack.other_url) == []
