"""Each rule of docs/checking.md#safety."""

import asyncio
import dataclasses
import json
import socket
import stat

import pytest
from aiohttp import encode_basic_auth, web

from atcontract.client.account import NAMESPACE
from atcontract.runner.profile import Profile
from atcontract.runner.schedule import Hooks, Interrupted, run_checks
from atcontract.runner.settings import Settings
from atcontract.target.cleanup import clean_up
from tests.live.runner.declare import declared, mutating, supplied, writes
from tests.rig import Reply, fault, wire

DESCRIBE = "com.atproto.server.describeServer"
NO_DELETING = {"mode": "mutate", "admin_password": None, "mailbox": None}


def recorder():
    @fault({})
    async def records(call):
        records.calls.append((call.method, call.nsid, call.json))

    records.calls = []
    return records


def deletions(records):
    return [body for _, nsid, body in records.calls if nsid == "com.atproto.admin.deleteAccount"]


def test_a_read_only_run_sends_no_write_and_never_signs_in(perform, rig):
    async def posts(ctx):
        ctx.expect_ok("a", await ctx.xrpc.procedure("com.atproto.server.createSession", {}))

    records = recorder()
    options = supplied(rig.stack.account, mode="readonly")
    report = perform(declared(posts), mutating(writes, "w"), fault=records, **options)
    assert [result.verdict for result in report.results] == ["skip", "skip"]
    assert {method for method, *_ in records.calls} == {"GET"}


def test_a_read_only_run_sends_no_admin_password(rig):
    @fault({})
    async def listens(call):
        heard.add(call.headers.get("Authorization"))

    heard = set()
    rig.run(listens, only=["contract.com.atproto.admin", "auth."])
    assert encode_basic_auth("admin", rig.stack.admin_password) not in heard


HARMFUL = [
    ("repo.createRecord", {"collection": "app.bsky.feed.post", "record": {}}),
    ("repo.createRecord", {"collection": f"{NAMESPACE}.runother.note", "record": {}}),
    ("repo.deleteRecord", {"rkey": "self"}),
    ("repo.applyWrites", {"writes": [{"collection": "app.bsky.feed.post"}]}),
    ("server.deactivateAccount", {}),
    ("server.createAppPassword", {"name": "x"}),
    ("identity.updateHandle", {"handle": "taken.test"}),
    ("server.getAccountInviteCodes", None),
    ("server.deactivateAccount", None),
]


def test_a_supplied_account_takes_only_run_scoped_writes(perform, rig):
    def sending(number, name, body):
        async def send(ctx):
            alice, path = await ctx.account("alice"), f"/xrpc/com.atproto.{name}"
            ctx.expect_ok(
                "a", await alice.xrpc.fetch("GET" if body is None else "POST", path, json=body)
            )

        return mutating(send, f"harm{number}")

    records = recorder()
    checks = [sending(number, *call) for number, call in enumerate(HARMFUL)]
    report = perform(*checks, fault=records, **supplied(rig.new_account()))
    assert all("--disposable-account" in result.reason for result in report.results)
    posted = {nsid.rpartition(".")[2] for method, nsid, _ in records.calls if method == "POST"}
    assert posted == {"createSession", "deleteSession"}


@pytest.mark.parametrize(("disposable", "verdict"), [(False, "skip"), (True, "pass")])
def test_disposable_account_lifts_the_limits_but_not_for_deletion(
    perform, rig, disposable, verdict
):
    async def deletes(ctx):
        alice = await ctx.account("alice")
        ctx.expect_ok("a", await alice.xrpc.procedure("com.atproto.server.requestAccountDelete"))

    checks = [mutating(writes, kind, kind=kind) for kind in ("disposable", "dedicated", "fresh")]
    options = supplied(rig.new_account(), disposable_account=disposable)
    report = perform(*checks, mutating(deletes), **options)
    assert [result.verdict for result in report.results] == [verdict, verdict, "skip", "skip"]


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
    options = supplied(rig.new_account(), admin_password=rig.stack.admin_password)
    with pytest.raises(Interrupted) as stop:
        perform(*checks, fault=records, hooks=Catching(), **options)
    assert (stop.value.report.leftovers, stop.value.report.exit_status) == ([], 3)
    removed = [body for _, nsid, body in records.calls if nsid.endswith("applyWrites") and body]
    assert (len(deletions(records)), len(removed)) == (1, 1)


@pytest.mark.parametrize(
    ("answer", "options", "verdict", "asked"),
    [(False, {}, "skip", 1), (True, {}, "pass", 1), (False, {"yes": True}, "pass", 0)],
)
def test_public_dids_need_consent(perform, on_the_internet, answer, options, verdict, asked):
    questions = []

    class Asking(Hooks):
        def confirm(self, question):
            questions.append(question)
            return answer

    checks = mutating(writes, "one"), mutating(writes, "two")
    report = perform(*checks, hooks=Asking(), mode="mutate", **options)
    assert ({result.verdict for result in report.results}, len(questions)) == ({verdict}, asked)
    assert ["--yes" in problem for problem in report.problems] == [True] * (verdict == "skip")


@pytest.mark.parametrize("why", ["no consent", "a supplied account"])
def test_no_check_registers_a_did_unasked(rig, request, why):
    @fault({}, on=["plc", "server.createAccount"])
    async def notes_signups(call):
        if call.body:
            signups.append(call.path)

    if why == "no consent":
        request.getfixturevalue("on_the_internet")
    signups, options = [], {} if why == "no consent" else supplied(rig.new_account())
    only = ["migration.", "account.signup", "auth.inbound", "contract.com.atproto.server.createAcc"]
    report = rig.run(notes_signups, **options | {"mode": "lifecycle", "only": only})
    assert (signups, report.counts["error"]) == ([], 0)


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


def test_no_secret_reaches_the_report_even_when_the_server_echoes_it(perform, rig):
    seen = [rig.stack.admin_password, "bypass-key-1"]

    async def leaks(ctx):
        alice = await ctx.account("alice")
        login = {"identifier": alice.did, "password": alice.password}
        session = await ctx.xrpc.procedure("com.atproto.server.createSession", login)
        app = await alice.xrpc.procedure("com.atproto.server.createAppPassword", {"name": "n"})
        code = await ctx.admin.procedure("com.atproto.server.createInviteCode", {"useCount": 1})
        seen.extend([alice.password, alice.access_token, session.get("refreshJwt")])
        seen.extend([app.get("password"), code.get("code")])
        for reply in (session, app, code):
            ctx.expect("a", " ".join(seen), equals="", on=reply, note="x" * 1490 + alice.password)
        raise ValueError(seen)

    report = perform(mutating(leaks), mode="mutate", headers=["x-bypass: bypass-key-1"])
    text = json.dumps(dataclasses.asdict(report))
    assert len(report.results[0]["a"].findings) == 3
    assert [secret for secret in seen if secret[:10] in text] == []


@pytest.fixture
def bystander(web_server):
    async def note(request):
        visits.append(request.headers)
        return web.Response()

    visits = []
    return f"http://127.0.0.1:{web_server(note)}", visits


def test_credentials_and_writes_go_only_where_they_belong(perform, bystander):
    url, visits = bystander

    async def strays(ctx):
        alice = await ctx.account("alice")
        await ctx.gather(
            alice.xrpc.fetch("GET", f"{url}/xrpc/{DESCRIBE}"),
            ctx.admin.fetch("GET", url),
            ctx.fetch("GET", url, headers={"Cookie": "a=b"}),
            ctx.fetch("POST", url, form={"password": alice.password}),
        )
        ctx.expect_ok("a", await ctx.fetch("GET", url))

    assert perform(mutating(strays), mode="mutate", headers=["x-key: 1"]).results[0]["a"].held
    assert [visit.get("x-key") for visit in visits] == [None]


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_a_public_target_cannot_lead_to_a_private_address(
    perform, on_the_internet, bystander, host
):
    url, visits = bystander

    async def follows(ctx):
        ctx.expect_ok("a", await ctx.fetch("GET", url.replace("127.0.0.1", host)))

    assert "may not lead" in perform(declared(follows)).results[0].reason
    assert visits == []


def test_a_loopback_target_causes_no_lookup(perform, monkeypatch):
    def resolve(host, *rest, **more):
        lookups.append(host)
        raise OSError

    async def follows(ctx):
        ctx.expect("b", ctx.directory, equals=None)
        ctx.expect_ok("a", await ctx.fetch("GET", "https://elsewhere.invalid"))

    lookups = []
    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    (result,) = perform(declared(follows), dns_server=None, plc_url=None).results
    assert (lookups, result["b"].held, "no traffic" in result.reason) == ([], True, True)
