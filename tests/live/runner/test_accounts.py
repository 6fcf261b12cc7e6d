"""How a run comes by its accounts."""

import asyncio
import json
from urllib.request import Request, urlopen

import aiohttp
import pytest

from tests.live.runner.declare import mutating, supplied, writes
from tests.rig import Reply, error, fault
from tests.rig.wire import app_password


def test_a_leased_account_is_exclusive(perform):
    using, overlaps = set(), []

    async def body(ctx):
        pair = {await ctx.account("alice"), await ctx.account("bob")}
        overlaps.extend(pair & using)
        using.update(pair)
        await writes(ctx)
        using.difference_update(pair)

    checks = [mutating(body, f"c{n}", accounts=["alice", "bob"]) for n in range(12)]
    report = perform(*checks, mode="mutate")
    assert (report.counts, overlaps, report.leftovers) == ({"pass": 12}, [], [])


def test_readers_share_an_account_that_no_writer_gets_meanwhile(perform, rig):
    account, together, events = rig.new_account(), asyncio.Barrier(2), []

    async def body(ctx):
        async def read(turns):
            async with ctx.pause_writes(account.did, reading=True):
                await together.wait()
                for _ in range(turns):
                    await asyncio.sleep(0)
                events.append("read")

        async def write():
            async with ctx.lease():
                events.append("write")

        await asyncio.gather(read(5), read(50), write())
        await writes(ctx)

    report = perform(mutating(body), max_time=60, **supplied(account))
    assert (report.counts, events) == ({"pass": 1}, ["read", "read", "write"])


@pytest.mark.parametrize("disposable", [False, True])
def test_signing_in_holds_only_an_account_that_checks_may_change(perform, rig, disposable):
    events = []

    async def body(ctx):
        async def sign_in():
            async with ctx.lease("login"):
                for _ in range(50):
                    await asyncio.sleep(0)
                events.append("signed in")

        async def write():
            async with ctx.lease():
                events.append("write")

        await asyncio.gather(sign_in(), write())
        await writes(ctx)

    options = supplied(rig.new_account()) | {"disposable_account": disposable}
    assert perform(mutating(body), **options).counts == {"pass": 1}
    assert events == (["signed in", "write"] if disposable else ["write", "signed in"])


def mint(rig):
    headers = {"Authorization": aiohttp.encode_basic_auth("admin", rig.stack.admin_password)}
    url = f"{rig.url}/xrpc/com.atproto.server.createInviteCode"
    request = Request(url, b'{"useCount":1}', headers | {"Content-Type": "application/json"})
    with urlopen(request) as reply:
        return json.load(reply)["code"]


@pytest.mark.parametrize(
    ("codes", "admin", "verdicts"),
    [
        (0, True, "pass pass"),
        (2, False, "pass pass"),
        (1, False, "pass skip"),
        (0, False, "skip skip"),
    ],
)
def test_invites(perform, rig_with, codes, admin, verdicts):
    rig = rig_with(invites=True)
    options = {"invite_code": ",".join(mint(rig) for _ in range(codes))}
    options["admin_password"] = rig.stack.admin_password if admin else None
    checks = mutating(writes, "one"), mutating(writes, "two", accounts=["alice", "bob"])
    report = perform(*checks, on=rig, mode="mutate", **options)
    assert [result.verdict for result in report.results] == verdicts.split()
    got_none = verdicts == "skip skip"
    assert ["ATCONTRACT_INVITE_CODE" in problem for problem in report.problems] == [True] * got_none
    assert report.exit_status == 3 * got_none


def test_a_wrong_password_gives_one_message(perform, rig):
    options = supplied(rig.new_account(), password="not-the-password")
    report = perform(mutating(writes, "one"), mutating(writes, "two"), **options)
    (problem,) = report.problems
    assert "ATCONTRACT_PASSWORD" in problem
    assert (report.counts, report.exit_status) == ({"skip": 2}, 3)


def test_a_refused_signup_gives_one_message(perform):
    @fault({}, on="server.createAccount")
    async def closed(call):
        return error(400, "InvalidRequest", "Signups are closed")

    report = perform(mutating(writes, "one"), mutating(writes, "two"), fault=closed, mode="mutate")
    (problem,) = report.problems
    assert "Signups are closed" in problem
    assert report.leftovers == []


def test_an_app_password_serves_as_a_supplied_account(perform, rig):
    account = rig.new_account()

    options = supplied(account, password=app_password(rig.url, account))
    report = perform(mutating(writes), **options)
    assert (report.counts, report.leftovers) == ({"pass": 1}, [])


def test_an_expired_token_is_renewed(perform):
    @fault({}, on="repo.createRecord")
    async def expires_once(call):
        if call.json and not call.state:
            call.state["expired"] = True
            return error(400, "ExpiredToken")
        return None

    assert perform(mutating(writes), fault=expires_once, mode="mutate").counts == {"pass": 1}


def test_a_second_account_can_be_supplied(perform, rig):
    async def body(ctx):
        pair = await ctx.account("alice"), await ctx.account("bob")
        ctx.expect("a", {account.did for account in pair}, equals={first.did, second.did})

    check = mutating(body, accounts=["alice", "bob"])
    report = perform(check, **supplied(rig.new_account()))
    assert "ATCONTRACT_SECOND_IDENTIFIER" in report.results[0].reason
    first, second = rig.new_account(), rig.new_account()
    more = {"second_identifier": second.handle, "second_password": second.password}
    assert perform(check, **supplied(first, **more)).counts == {"pass": 1}


@pytest.mark.parametrize(("failures", "verdict", "status"), [(1, "pass", 0), (99, "error", 3)])
def test_a_gateways_answer_to_signups_is_never_a_skip(perform, failures, verdict, status):
    @fault({}, on="server.createAccount")
    async def gateway(call):
        call.state["calls"] = call.state.get("calls", 0) + 1
        return Reply(502, body=b"Bad Gateway") if call.state["calls"] <= failures else None

    report = perform(mutating(writes, "one"), mutating(writes, "two"), fault=gateway, mode="mutate")
    assert (report.counts, report.exit_status) == ({verdict: 2}, status)
