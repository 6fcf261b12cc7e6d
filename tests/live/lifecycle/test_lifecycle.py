"""What a lifecycle run leaves behind, and how it takes a server's garbage."""

import asyncio
import threading
import time
from datetime import datetime

import pytest

import atcontract
from atcontract.handwritten.checks.lifecycle import credentials
from atcontract.protocol.car import read_car
from atcontract.protocol.errors import ProtocolError
from tests.rig import Reply, error, fault, wire
from tests.rig.backstage import fields, select

OURS = [
    "account.",
    "migration.",
    "identity.handle.change",
    "identity.handle.ownership",
    "identity.plc.",
]
ON_A_SUPPLIED_ACCOUNT = {
    "account.deactivation.round-trip": "server.deactivateAccount",
    "identity.handle.change": "identity.updateHandle",
}


def state_of(rig, did):
    server = rig.stack.direct_url
    described = wire.call(server, "repo.describeRepo", repo=did)
    status = wire.call(server, "sync.getRepoStatus", did=did)
    return described, status["active"], wire.call(server, "sync.listBlobs", did=did)


def check(rig, tmp_path, **options):
    given = rig.options() | {"mode": "lifecycle", "state_dir": tmp_path} | options
    return atcontract.check_async(rig.url, **given)


def supplying(account):
    login = {"identifier": account.handle, "password": account.password}
    return login | {"disposable_account": True, "admin_password": None}


@pytest.mark.parametrize("without", ["admin_password", "mailbox"])
async def test_no_account_is_left_on_either_server(rig, tmp_path, without):
    with rig.under(None):
        report = await check(rig, tmp_path, only=OURS, **{without: None})
        servers = (rig.stack.direct_url, rig.stack.other_url)
        listed = [wire.dids_on(server) for server in servers]
    assert listed == [[rig.stack.account.did], []]
    assert not report.leftovers
    assert not [result.id for result in report.results if result.verdict == "error"]
    for id in ("migration.peer.inbound", "migration.peer.outbound", "account.deletion.complete"):
        assert report[id].verdict == "pass"


async def test_a_supplied_account_is_restored_and_never_moved_or_deleted(rig, tmp_path):
    account = rig.new_account()
    with rig.under(None):
        before = state_of(rig, account.did)
        report = await check(rig, tmp_path, only=OURS, **supplying(account))
        assert state_of(rig, account.did) == before
    ran = [result for result in report.results if result.verdict != "skip"]
    assert {result.id for result in ran} == ON_A_SUPPLIED_ACCOUNT.keys()
    assert not report.counts["error"]
    assert all(each.reference_too for result in ran for each in result.broken)


@pytest.mark.parametrize(
    ("id", "method"),
    ON_A_SUPPLIED_ACCOUNT.items(),
)
async def test_it_is_restored_when_interrupted_with_the_change_on_its_way(
    rig, tmp_path, id, method
):
    account, on_its_way, made = rig.new_account(), threading.Event(), threading.Event()

    async def delay_and_forward(call):
        await asyncio.sleep(0.3)
        await call.success()
        made.set()

    @fault({}, on=method)
    async def slow(call):
        if call.json is not None and call.json.get("handle") != account.handle:
            on_its_way.set()
            # A server carries on with a request whose sender has gone.
            await asyncio.shield(delay_and_forward(call))

    with rig.under(slow):
        before = state_of(rig, account.did)
        run = asyncio.ensure_future(check(rig, tmp_path, only=id, **supplying(account)))
        assert await asyncio.to_thread(on_its_way.wait, 30)
        run.cancel()
        with pytest.raises(asyncio.CancelledError):
            await run
        assert await asyncio.to_thread(made.wait, 30)
        assert state_of(rig, account.did) == before


def test_without_the_directory_a_cached_document_is_no_finding(rig):
    report = rig.run(only="identity.handle.change", mode="lifecycle", plc_url=None)
    assert report["identity.handle.change"].verdict == "pass"
    assert report["identity.handle.change"]["document"].held is None


def mangled(value):
    """The same shape, with something else in every place."""
    if isinstance(value, dict):
        return {name: mangled(each) for name, each in value.items()}
    return [*map(mangled, value), None] if isinstance(value, list) else {"garbage": []}


def test_garbage_causes_findings_and_no_error(rig):
    methods = ["sync.getRepoStatus", "sync.list*", "repo.list*", "repo.getRecord"]
    methods += ["repo.describeRepo", "server.getSession", "server.checkAccountStatus"]

    @fault({}, on=[*methods, "identity.resolveHandle", "identity.signPlcOperation"])
    async def garbage(call):
        return Reply(200, mangled((await call.success()).json))

    report = rig.run(garbage, only=OURS, mode="lifecycle")
    assert not [(each.id, each.reason) for each in report.results if each.verdict == "error"]
    assert report["migration.inbound.content"]["progress"].held is False


def test_accepting_a_cut_off_export_is_not_hidden_by_the_references_waivers(rig):
    @fault({}, on="repo.importRepo")
    async def keeps_what_it_could_read(call):
        try:
            read_car(call.body)
        except ProtocolError:
            return Reply(200)

    only = "migration.import.damaged"
    report = rig.run(keeps_what_it_could_read, mode="lifecycle", only=only, profile="reference-pds")
    refused = report[only]["refused"]
    assert "200" in [finding.actual for finding in refused.findings]
    assert refused.waiver is None


@pytest.mark.parametrize("expire", [True, False])
def test_a_mailed_token_is_tried_after_its_lifetime(rig, monkeypatch, expire):
    @fault({}, on=["server.resetPassword", "server.confirmEmail"])
    async def short_lived(call):
        query = "select requestedAt from email_token where token = ?"
        for mailed in select(call, "account", query, str(fields(call).get("token"))):
            if expire and time.time() - datetime.fromisoformat(mailed).timestamp() > 1.5:
                return error(400, "ExpiredToken")

    monkeypatch.setattr(credentials, "TOKEN_LIFETIME", 1.5 if expire else 0)
    report = rig.run(short_lived, mode="lifecycle", only=["account.password.reset"])
    assert report["account.password.reset"]["tokens-expire"].held is expire
