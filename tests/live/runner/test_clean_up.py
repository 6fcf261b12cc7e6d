"""Whatever a run makes is removed however the run ends, or it is listed."""

import asyncio
import json
import os
import signal
import stat
import subprocess
import sys
from random import Random

import pytest

from atcontract import InputError
from atcontract.client.account import NAMESPACE
from atcontract.runner.profile import Profile
from atcontract.runner.schedule import Hooks, Interrupted, run_checks
from atcontract.settings import Settings, variable
from atcontract.target import ledger, state
from atcontract.target.cleanup import clean_up, on_record
from tests.live.runner.declare import mutating, recorder, supplied, writes
from tests.rig import Reply, error, fault, wire

NO_DELETING = {"mode": "mutate", "admin_password": None, "mailbox": None, "local": True}
SEEDS = 4 * int(os.environ.get("ATCONTRACT_REPEATS", "1"))


def deletions(records):
    return [body for _, nsid, body in records.calls if nsid == "com.atproto.admin.deleteAccount"]


def test_an_interrupted_run_removes_its_accounts_and_records(perform, rig):
    both = asyncio.Barrier(2)

    async def hangs(ctx):
        await writes(ctx)
        if await both.wait() == 0:
            running.cancel()
        await asyncio.Event().wait()

    class Catching(Hooks):
        def started(self, *_):
            nonlocal running
            running = asyncio.current_task()

    running, records = None, recorder()
    checks = mutating(hangs, "own"), mutating(hangs, "new", kind="fresh")
    options = supplied(
        rig.new_account(), admin_password=rig.stack.admin_password, disposable_account=True
    )
    with pytest.raises(Interrupted) as stop:
        perform(*checks, fault=records, hooks=Catching(), **options)
    assert (stop.value.report.leftovers, stop.value.report.exit_status) == ([], 3)
    removed = [body for _, nsid, body in records.calls if nsid.endswith("applyWrites") and body]
    assert (len(deletions(records)), len(removed)) == (1, 1)


def test_undeleted_accounts_are_kept_privately_reused_and_cleaned_up(rig, tmp_path):
    def run():
        settings = Settings(rig.url, state_dir=tmp_path, **NO_DELETING)
        return asyncio.run(run_checks(settings, [mutating(writes)], {}, Profile(""), Hooks()))

    with rig.under(records := recorder()):
        first, second = run(), run()
        (file,) = tmp_path.glob("accounts/*.json")
        kept = json.loads(file.read_text())
        assert stat.S_IMODE(file.stat().st_mode) == 0o600
        assert first.leftovers == second.leftovers
        assert kept["handle"] in first.leftovers[0]
        assert kept["password"] not in first.leftovers[0]
        assert len(asyncio.run(clean_up(Settings(rig.url, state_dir=tmp_path))).leftovers) == 1
        as_admin = Settings(rig.url, state_dir=tmp_path, admin_password=rig.stack.admin_password)
        assert asyncio.run(clean_up(as_admin)).accounts_deleted == 1
        assert deletions(records) == [{"did": kept["did"]}]
        assert not list(tmp_path.glob("accounts/*"))


def test_accounts_are_deleted_by_mailed_token_without_the_admin_password(perform):
    report = perform(mutating(writes), mode="mutate", admin_password=None)
    assert (report.results[0].verdict, report.leftovers) == ("pass", [])


def test_cleanup_removes_the_records_of_a_killed_run(rig, tmp_path):
    @fault({}, on=["repo.applyWrites", "repo.deleteRecord"])
    async def refuses_deletes(call):
        return Reply(500, {"error": "Down"})

    settings = Settings(rig.url, state_dir=tmp_path, **supplied(account := rig.new_account()))
    with rig.under(refuses_deletes):
        report = asyncio.run(run_checks(settings, [mutating(writes)], {}, Profile(""), Hooks()))
        assert NAMESPACE in report.leftovers[0]
        assert NAMESPACE in asyncio.run(clean_up(settings)).leftovers[0]
        refuses_deletes.handlers.clear()
        cleaned = asyncio.run(clean_up(settings))
        assert (cleaned.purged, cleaned.leftovers) == (account.handle, [])
        collections = wire.collections(rig.url, account.did)
    assert collections
    assert not [name for name in collections if name.startswith(NAMESPACE)]


def run(rig, state_dir, *checks, **options):
    settings = Settings(rig.url, state_dir=state_dir, **rig.options() | options)
    return asyncio.run(run_checks(settings, checks, {}, Profile(""), Hooks()))


async def writes_in_two_collections(ctx):
    for _ in range(2):
        await writes(ctx)
    await ctx.xrpc.query("com.atproto.sync.getRepo", {"did": (await ctx.account("alice")).did})


@fault({}, on=["repo.listRecords", "repo.describeRepo"])
async def cannot_list(call):
    return error(500, "InternalServerError")


@fault({}, on=["repo.listRecords", "repo.describeRepo", "sync.getRepo"])
async def caches(call):
    key = call.nsid, call.query.get("collection"), call.query.get("fresh")
    if key not in call.state:
        call.state[key] = await call.forward()
    return call.state[key]


@fault({}, on=["repo.applyWrites", "repo.deleteRecord"])
async def fails_twice(call):
    call.state["calls"] = call.state.get("calls", 0) + 1
    return error(500, "InternalServerError") if call.state["calls"] <= 2 else None


@fault({}, on="repo.createRecord")
async def writes_and_crashes(call):
    await call.forward()
    return error(500, "InternalServerError")


@pytest.mark.parametrize("trouble", [cannot_list, caches, fails_twice, writes_and_crashes])
def test_records_are_removed_past_trouble(rig, tmp_path, trouble):
    account = rig.new_account()
    before = wire.collections(rig.url, account.did)
    with rig.under(trouble):
        report = run(rig, tmp_path, mutating(writes_in_two_collections), **supplied(account))
        after = wire.collections(rig.stack.direct_url, account.did)
    assert (after, report.leftovers, report.problems, on_record(tmp_path)) == (before, [], [], [])


def test_records_that_the_server_only_claims_to_delete_are_listed(perform, rig):
    @fault({}, on="repo.applyWrites")
    async def pretends(call):
        return Reply(200, {})

    report = perform(mutating(writes), fault=pretends, **supplied(rig.new_account()))
    assert "export" in report.leftovers[0] and NAMESPACE in report.leftovers[0]


@pytest.mark.parametrize("how", ["cut short", "crash"])
def test_an_export_that_no_longer_verifies_is_a_problem(perform, rig, how):
    @fault({}, on="sync.getRepo")
    async def ruined(call):
        reply = await call.forward()
        reply.body = reply.body[: len(reply.body) // 2]
        return error(500, "InternalServerError") if how == "crash" else reply

    report = perform(mutating(writes), fault=ruined, **supplied(rig.new_account()))
    assert ("EXPORT" in report.problems[0], report.exit_status) == (True, 3)


def test_a_blob_that_is_still_served_is_listed(perform, rig):
    @fault({}, on="sync.getBlob")
    async def serves_all(call):
        return Reply(200, body=b"kept")

    async def uploads(ctx):
        ctx.expect_ok("a", await (await ctx.account("alice")).upload(b"kept", "text/plain"))

    assert perform(mutating(uploads), **supplied(rig.new_account())).leftovers == []
    report = perform(mutating(uploads), fault=serves_all, **supplied(rig.new_account()))
    assert report.leftovers[0].startswith("1 blob (bafkrei")


def test_invite_codes_are_disabled_or_listed(rig, tmp_path):
    @fault({}, on="admin.disableInviteCodes")
    async def refuses(call):
        disabled.append(call.json["codes"])
        return error(500, "InternalServerError") if len(disabled) <= 3 else None

    async def mints(ctx):
        form = {"codeCount": 2, "useCount": 1}
        reply = await ctx.admin.procedure("com.atproto.server.createInviteCodes", form)
        minted.extend(reply.get("codes", 0, "codes"))

    minted, disabled = [], []
    with rig.under(refuses):
        report = run(rig, tmp_path, mutating(mints, accounts=[]), mode="mutate")
        assert report.leftovers[0].startswith("2 usable invite codes")
        settings = Settings(rig.url, state_dir=tmp_path, **rig.options())
        assert asyncio.run(clean_up(settings)).leftovers == []
    assert (disabled[-1], on_record(tmp_path)) == (minted, [])


def test_a_signup_that_outlasts_the_timeout_stays_on_record(rig, tmp_path):
    @fault({}, on="server.createAccount")
    async def slow(call):
        held_back.append(call.json)
        await asyncio.Event().wait()

    async def signs_up(ctx):
        await ctx.account_factory.create()

    held_back = []
    with rig.under(slow):
        report = run(rig, tmp_path, mutating(signs_up, accounts=[]), mode="mutate", timeout=1.5)
        assert held_back[0]["handle"] in report.leftovers[0]
        did = wire.call(rig.stack.direct_url, "server.createAccount", held_back[0])["did"]
        cleaned = asyncio.run(clean_up(Settings(rig.url, state_dir=tmp_path, **rig.options())))
        assert (cleaned.accounts_deleted, cleaned.leftovers) == (1, [])
        assert did not in wire.dids_on(rig.url)


def test_an_empty_state_file_blocks_nothing(rig, tmp_path):
    (tmp_path / "accounts").mkdir()
    (tmp_path / "accounts" / "empty.json").touch()
    with rig.under(None):
        report = run(rig, tmp_path, mutating(writes), mode="mutate")
    assert (report.exit_status, "empty.json" in report.notices[0]) == (0, True)


def test_nothing_is_made_that_cannot_be_written_down(rig, tmp_path):
    (tmp_path / "file").touch()
    with rig.under(records := recorder()):
        for options in ({"mode": "mutate"}, supplied(rig.new_account())):
            with pytest.raises(InputError, match="--state-dir"):
                run(rig, tmp_path / "file", mutating(writes), **options)
    sent = {nsid.rpartition(".")[2] for _, nsid, body in records.calls if body}
    assert sent == {"createSession"}


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_disk_that_fills_up_does_not_stop_the_clean_up(rig, tmp_path, monkeypatch):
    async def fills_the_disk(ctx):
        await writes(ctx)
        await ctx.new_account()
        monkeypatch.setattr(state, "private", lambda _, flags: os.open("/dev/full", os.O_WRONLY))
        os.dup2(os.open("/dev/full", os.O_WRONLY), opened[0])
        await writes(ctx)

    opened = []
    monkeypatch.setattr(ledger, "private", lambda *args: opened.append(os.open(*args)) or opened[0])
    account = rig.new_account()
    before = wire.collections(rig.url, account.did), set(wire.dids_on(rig.url))
    options = supplied(account, admin_password=rig.stack.admin_password, disposable_account=True)
    with rig.under(None):
        with pytest.raises(InputError, match="No space left"):
            run(rig, tmp_path, mutating(fills_the_disk), **options)
        assert (wire.collections(rig.url, account.did), set(wire.dids_on(rig.url))) == before


@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_run_broken_at_random_leaves_nothing_unlisted(rig, tmp_path, seed):
    random = Random(seed)
    stop = [signal.SIGKILL, signal.SIGHUP, signal.SIGTERM, signal.SIGINT][seed % 4]
    writes_left = [random.randint(3, 40)]

    @fault({})
    async def breaks(call):
        writes_left[0] -= call.method == "POST"
        if writes_left[0] == 0 and call.method == "POST":
            process.send_signal(stop)
        luck = random.random() if call.nsid != "com.atproto.server.describeServer" else 1
        if luck < 0.04 and not call.is_upgrade:
            await call.forward()
        if luck < 0.01:
            await asyncio.Event().wait()
        return Reply(random.choice([500, 502]), body=b"Down") if luck < 0.08 else None

    account = rig.new_account()
    before = wire.holdings(rig.url, account), set(wire.dids_on(rig.url))
    login = {"identifier": account.handle, "password": account.password, "state_dir": tmp_path}
    options = rig.options() | login | {"timeout": 3, "disposable_account": seed % 3 == 0}
    env = os.environ | {variable(name): str(value) for name, value in options.items()}
    only = "--only", "repo.,blob.,account.signup,auth.app-password"
    command = sys.executable, "-m", "atcontract", "check", rig.url, "--mode", "lifecycle", *only
    with rig.under(breaks):
        process = subprocess.Popen(
            command, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
        output = process.communicate()[0].decode()
        assert "Traceback" not in output
        breaks.handlers.clear()
        listed = " ".join(asyncio.run(clean_up(Settings(rig.url, **options))).leftovers)
        assert wire.holdings(rig.url, account) == before[0]
        assert [did for did in set(wire.dids_on(rig.url)) - before[1] if did not in listed] == []
