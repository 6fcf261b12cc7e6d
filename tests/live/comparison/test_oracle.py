"""Comparing with a live server."""

import socket

import pytest

import atcontract
from atcontract.protocol.errors import InputError
from tests.faults.comparison import oldest_first
from tests.rig import fault


def with_proxy_as_oracle(rig, misbehaviour, **options):
    """The target is the same server without the proxy, so only the oracle misbehaves."""
    oracle = {"oracle": rig.url, "oracle_admin_password": rig.stack.admin_password}
    return rig.run(misbehaviour, target=rig.stack.direct_url, **oracle | options)


def spy(calls):
    @fault({})
    async def watches(call):
        calls.append(call)

    return watches


def test_the_oracle_takes_the_place_of_the_recording(rig):
    report = with_proxy_as_oracle(rig, oldest_first, only="reference.list.newest-first")
    (finding,) = report["reference.list.newest-first"]["alike"].findings
    assert finding.expected == "order of keys: ascending"
    assert finding.actual == "order of keys: descending"
    assert rig.url in finding.note


def test_a_read_only_run_writes_nothing_to_it_and_sends_it_no_header(rig):
    calls = []
    report = with_proxy_as_oracle(rig, spy(calls), only="reference", headers="X-Key: ours")
    assert all(r.verdict == "pass" for r in report.results if r.mode == "readonly")
    assert {call.method for call in calls} == {"GET", "OPTIONS"}
    assert not any("X-Key" in call.headers for call in calls)


def test_every_account_made_on_it_is_deleted(rig):
    calls = []
    report = with_proxy_as_oracle(
        rig, spy(calls), only="reference", mode="lifecycle", yes=True, max_accounts=50
    )
    assert {r.id for r in report.results if r.verdict != "pass"} == {
        "reference.preferences.birth-date"
    }
    done = [call for call in calls if call.reply and call.reply.ok]
    made = {call.reply.json["did"] for call in done if call.path.endswith(".createAccount")}
    deleted = {call.json["did"] for call in done if call.path.endswith(".deleteAccount")}
    assert made and made == deleted


def test_it_has_invite_codes_of_its_own(rig, rig_with):
    oracle = rig_with(invites=True)
    options = {"oracle": oracle.url, "only": "reference.write.unchanged-put", "mode": "mutate"}
    options["yes"] = True
    (result,) = rig.run(**options).results
    assert result.reason == (
        "on the oracle: the server needs an unused invite code: "
        "set ATCONTRACT_ORACLE_INVITE_CODE or ATCONTRACT_ORACLE_ADMIN_PASSWORD"
    )
    with oracle.under(None):
        report = rig.run(oracle_invite_code=oracle.stack.invite_code, mailbox=None, **options)
    assert report.counts == {"pass": 1}
    assert [oracle.url in leftover for leftover in report.leftovers] == [True]
    assert oracle.stack.invite_code not in repr(report)


def test_local_starts_one(rig):
    report = rig.run(oldest_first, oracle="local", only="reference.list", mode="mutate")
    (finding,) = report["reference.list.newest-first"]["alike"].findings
    assert "the oracle at http://localhost:" in finding.note
    assert rig.url not in finding.note


def test_one_that_does_not_answer_is_refused_before_the_run(rig):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        silent = f"127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(InputError, match="--oracle: cannot reach"):
            atcontract.check(rig.url, oracle=silent, only="reference")
