"""Reaching what a server has: a supplied account for a new one, and endpoints behind a sign-in."""

import pytest

from atcontract.client.account import create_session
from atcontract.client.endpoints import DELETE_SESSION
from atcontract.handwritten.kit.accounts import change_email, deactivate, rename
from atcontract.handwritten.kit.mailed_tokens import deletion_token
from atcontract.target.discovery import Discovery
from tests.faults.auth_kit import claims
from tests.live.runner.declare import declared, supplied
from tests.rig import error, fault


def lifecycle(body, id="test.check", kind="dedicated"):
    return declared(body, id, "lifecycle", accounts=["alice"], kind=kind)


def standing_in(rig, account):
    mailbox = rig.options()["mailbox"]
    return supplied(account, mode="lifecycle", disposable_account=True, mailbox=mailbox)


def changes_everything(seen):
    async def body(ctx):
        alice = await ctx.account("alice")
        session = await create_session(ctx.xrpc, alice.did, alice.password)
        seen.append([session.get(name) for name in ("handle", "email", "active")])
        ctx.expect_ok("a", await rename(ctx.account_factory, alice, ctx.new_handle()))
        ctx.expect_ok("a", await change_email(ctx, alice))
        ctx.expect_ok("a", await deactivate(alice))

    return body


def test_each_check_gets_the_supplied_account_as_it_was(perform, rig):
    account, seen = rig.new_account(), []
    checks = [lifecycle(changes_everything(seen), id) for id in ("one", "two")]
    report = perform(*checks, **standing_in(rig, account))
    assert (report.counts, report.leftovers) == ({"pass": 2}, [])
    assert seen == [[account.handle, seen[0][1], True]] * 2


def test_what_cannot_be_put_back_is_listed(perform, rig):
    account = rig.new_account()

    @fault({}, on="identity.updateHandle")
    async def no_way_back(call):
        if call.json["handle"] == account.handle:
            return error(400, "HandleNotAvailable")

    check = lifecycle(changes_everything([]))
    (left,) = perform(check, fault=no_way_back, **standing_in(rig, account)).leftovers
    assert f"{account.handle} may still have a handle that the run gave it" in left


@pytest.mark.parametrize("served", [True, False])
def test_an_endpoint_that_wants_the_wrong_token_is_not_called_unserved(perform, served):
    @fault({}, on=["server.deleteSession", "/xrpc/com.example.*"])
    async def one_gate(call):
        if claims(call).get("scope") != "com.atproto.access":
            return error(400, "InvalidToken")
        return error(400, "Served") if served and call.nsid == DELETE_SESSION else error(500)

    async def body(ctx):
        alice = await ctx.account("alice")
        reply = await ctx.xrpc.bearer(alice.refresh_token).procedure(DELETE_SESSION)
        unserved = await Discovery(ctx.xrpc, {}, [alice]).looks_unserved(reply)
        ctx.expect("a", unserved, equals=not served)

    check = lifecycle(body, kind="disposable")
    assert perform(check, fault=one_gate, mode="lifecycle").counts == {"pass": 1}


def test_an_account_that_a_check_deleted_or_signed_out_is_no_leftover(perform):
    @fault({}, on="sync.getRepoStatus")
    async def cannot_tell(call):
        return error(500)

    async def deletes(ctx):
        alice = await ctx.account("alice")
        form = {"did": alice.did, "password": alice.password}
        form["token"] = await deletion_token(ctx, alice)
        ctx.expect_ok("a", await ctx.xrpc.procedure("com.atproto.server.deleteAccount", form))

    async def loses_the_session(ctx):
        (await ctx.account("alice")).access_token = "ended"
        ctx.holds("a")

    checks = lifecycle(deletes, "one", "fresh"), lifecycle(loses_the_session, "two", "fresh")
    report = perform(*checks, fault=cannot_tell, mode="lifecycle", admin_password=None)
    assert (report.counts, report.leftovers) == ({"pass": 2}, [])
