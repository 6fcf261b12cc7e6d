"""Each rule of docs/checking.md#safety."""

import dataclasses
import json
import socket
import time

import pytest
from aiohttp import encode_basic_auth, web

from atcontract import InputError
from atcontract.client.account import NAMESPACE
from tests.live.runner.declare import declared, mutating, recorder, supplied, writes
from tests.rig import fault

DESCRIBE = "com.atproto.server.describeServer"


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


def by_did(rig, did, fault=None, **options):
    return rig.run(fault, target=did, local=None, mode="mutate", **options)


def test_a_server_that_a_did_document_chose_gets_no_secret_of_the_operators(rig):
    @fault({})
    async def listens(call):
        heard.append(f"{dict(call.headers)} {call.body}")

    heard, only = [], ["contract.com.atproto.admin.getAccountInfo", "repo.commit.rev-monotonic"]
    given = {"invite_code": "my-invite", "token": "my-token", "headers": "x-bypass: my-key"}
    report = by_did(rig, rig.stack.account.did, listens, only=only, **given)
    admin = encode_basic_auth("admin", rig.stack.admin_password)
    secrets = admin, "my-invite", "my-token", "my-key"
    assert [secret for secret in secrets if secret in " ".join(heard)] == []
    assert f"check it as {rig.url}" in report.notices[0]


def test_a_password_goes_only_to_its_accounts_own_server(rig):
    ours, records = rig.new_account(), recorder()
    options = {"only": "repo.commit.rev-monotonic", "password": ours.password}
    by_did(rig, rig.stack.account.did, own := recorder(), identifier=ours.handle, **options)
    assert {"identifier": ours.handle, "password": ours.password} in [c[2] for c in own.calls]
    for elsewhere in ("alice@example.com", "nobody.other.example.edu"):
        with pytest.raises(InputError, match="PASSWORD was not sent"):
            by_did(rig, rig.stack.account.did, records, identifier=elsewhere, **options)
    assert {method for method, *_ in records.calls} == {"GET"}


def test_a_real_account_takes_ordinary_values_within_a_budget(perform, rig):
    def writing(**fields):
        async def body(ctx):
            alice = await ctx.account("alice")
            for _ in range(100):
                await alice.write(**fields)

        return mutating(body, str(fields)[:20])

    checks = writing(rkey="k" * 512), writing(value={"text": "x" * 50_000}), writing()
    records = recorder()
    report = perform(*checks, fault=records, **supplied(rig.new_account()))
    assert all("--disposable-account" in result.reason for result in report.results)
    sent = [(nsid, body) for _, nsid, body in records.calls if nsid.endswith(("Record", "Writes"))]
    *created, (_, batch) = sent
    assert all(body["record"]["text"] == "atcontract" and "rkey" not in body for _, body in created)
    assert 50 < len(sent) <= 60 and 3 * len(created) + len(batch["writes"]) <= 250
    assert (len(batch["writes"]), report.leftovers) == (len(created), [])


@pytest.mark.parametrize(("on", "kept"), [("repo.createRecord", 50), ("/*", 25)])
def test_rate_limits_are_not_spent(perform, rig, on, kept):
    """Half of the account's own limit stays, and of a general one enough to clean up."""

    @fault({}, on=on)
    async def limits(call):
        left[0] -= 1 if on == "/*" else 3
        reply = await call.forward()
        stated = {"Limit": 100, "Remaining": left[0], "Reset": int(time.time()) + 3000}
        reply.headers.update({f"RateLimit-{name}": str(n) for name, n in stated.items()})

    async def body(ctx):
        alice = await ctx.account("alice")
        while True:
            await alice.write()
            await ctx.xrpc.query(DESCRIBE)
            during[0] = left[0]

    left, during = [100], [100]
    report = perform(mutating(body), fault=limits, **supplied(rig.new_account()))
    assert (report.results[0].verdict, report.leftovers) == ("error", [])
    assert "rate limit" in report.results[0].reason
    assert kept <= during[0] < kept + 20


def test_later_runs_leave_half_of_the_sign_ins_too(perform, rig, tmp_path):
    @fault({}, on="server.createSession")
    async def half_spent(call):
        sign_ins.append(1)
        stated = {"RateLimit-Limit": "30", "RateLimit-Remaining": "15", "RateLimit-Reset": "200"}
        (await call.forward()).headers.update(stated)

    sign_ins, options = [], supplied(rig.stack.account, state_dir=tmp_path)
    first, second = (perform(mutating(writes), fault=half_spent, **options) for _ in range(2))
    assert (first.exit_status, second.exit_status, len(sign_ins)) == (0, 3, 1)
    assert "left to its owner" in second.problems[0]
