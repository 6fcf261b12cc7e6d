"""Servers whose signup, administrator, mail, tokens or address differ from the reference's."""

import asyncio
import socket
from dataclasses import replace

import aiohttp
import pytest

from atcontract.client.endpoints import (
    DEACTIVATE_ACCOUNT,
    GET_ACCOUNT_INFO,
    GET_SESSION,
    REQUEST_PASSWORD_RESET,
    RESET_PASSWORD,
)
from atcontract.handwritten.kit.mailed_tokens import password_reset_token
from atcontract.handwritten.kit.migration import create_for
from atcontract.handwritten.kit.oauth import automated_user
from atcontract.handwritten.kit.plc import new_identity
from atcontract.protocol.errors import InputError
from atcontract.settings import Settings
from tests.faults.auth_kit import claims
from tests.live.runner.declare import declared, mutating, supplied, writes
from tests.rig import Reply, error, fault


def administered_by(account):
    """Admin methods take this account's token, and no password."""

    @fault({}, on=["admin.*", "server.createInviteCode"])
    async def server(call):
        if call.headers.get("Authorization", "").startswith("Basic"):
            return error(401, "AuthenticationRequired")
        if claims(call).get("sub") == account.did:
            password = call.stack.admin_password
            call.headers["Authorization"] = aiohttp.encode_basic_auth("admin", password)

    @server.also("server.createSession")
    async def counts(call):
        server.sign_ins += call.json["identifier"] == account.handle

    server.sign_ins = 0
    return server


async def reads_as_admin(ctx):
    alice = await ctx.account("alice")
    ctx.expect_ok("a", await ctx.admin.query(GET_ACCOUNT_INFO, {"did": alice.did}))


def as_admin(account):
    given = {"admin_identifier": account.handle, "admin_password": account.password}
    return given | {"mode": "mutate", "mailbox": None}


def test_an_account_may_be_the_administrator(perform, rig):
    server = administered_by(keeper := rig.new_account())
    report = perform(mutating(reads_as_admin), fault=server, **as_admin(keeper))
    assert (report.counts, report.leftovers, server.sign_ins) == ({"pass": 1}, [], 1)


def test_the_administrators_own_account_is_left_alone(perform, rig):
    async def body(ctx):
        ctx.expect_ok("a", await ctx.admin.procedure(DEACTIVATE_ACCOUNT, {}))

    (result,) = perform(mutating(body), **as_admin(rig.new_account())).results
    assert (result.verdict, "administrator's own account" in result.reason) == ("skip", True)


def test_a_wrong_password_for_the_administrator_is_tried_once(perform, rig):
    server = administered_by(keeper := rig.new_account())
    checks = mutating(reads_as_admin, "one"), mutating(reads_as_admin, "two")
    report = perform(*checks, fault=server, **as_admin(keeper) | {"admin_password": "wrong-one"})
    assert ["ATCONTRACT_ADMIN_IDENTIFIER" in each.reason for each in report.results] == [True] * 2
    assert server.sign_ins == 1


def test_an_administrator_needs_a_password():
    with pytest.raises(InputError, match="ATCONTRACT_ADMIN_PASSWORD"):
        Settings("localhost:1", mode="mutate", admin_identifier="keeper.test")


def test_a_server_that_crashes_on_admin_methods_that_it_lacks(perform):
    @fault({}, on=["admin.*", "/xrpc/com.example.*"])
    async def crashes(call):
        return Reply(502)

    report = perform(mutating(reads_as_admin), fault=crashes, mode="mutate")
    assert "does not serve" in report.results[0].reason
    assert report.leftovers == []


@pytest.mark.parametrize("admin", [True, False])
def test_invites_that_the_server_does_not_announce(perform, rig_with, admin):
    @fault({}, on="server.describeServer")
    async def silent(call):
        del (await call.success()).json["inviteCodeRequired"]

    options = {"invite_code": None} | ({} if admin else {"admin_password": None})
    rig = rig_with(invites=True)
    report = perform(mutating(writes), fault=silent, on=rig, mode="mutate", **options)
    assert (report.counts, report.leftovers) == ({"pass" if admin else "skip": 1}, [])
    assert ("needs an unused invite code" in " ".join(report.problems)) is not admin


def test_a_single_user_server_is_not_told_to_give_an_invite_code(perform, rig):
    @fault({}, on="server.createAccount")
    async def single_user(call):
        return error(501, "MethodNotImplemented")

    options = supplied(rig.new_account())
    (result,) = perform(mutating(writes, kind="fresh"), fault=single_user, **options).results
    assert result.reason.endswith("does not serve com.atproto.server.createAccount")


def test_a_disposable_account_stands_in_for_a_new_one_and_ends_up_active(rig):
    account = rig.new_account()
    options = supplied(account, mode="lifecycle", disposable_account=True)

    @fault({}, on=["server.activateAccount", "server.deactivateAccount"])
    async def watches(call):
        await call.success()
        changes.append(call.nsid)

    changes, only = [], ["reference.deactivated", "oauth.resource.inactive-account"]
    report = rig.run(watches, only=only, **options)
    assert [result.verdict for result in report.results] == ["pass"] * 4
    assert report["oauth.resource.inactive-account"]["deactivated"].held
    assert changes[-1] == "com.atproto.server.activateAccount"


def test_the_runs_mail_sink_listens_before_the_first_signup(perform):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = free.getsockname()

    @fault({}, on="server.createAccount")
    async def mails_at_once(call):
        with socket.socket() as probe:
            if probe.connect_ex(address):
                return error(500)

    mailbox = "smtp://{}:{}".format(*address)
    report = perform(mutating(writes), fault=mails_at_once, mode="mutate", mailbox=mailbox)
    assert report.counts == {"pass": 1}


def test_a_call_that_waits_for_its_mail_to_leave_is_not_called_broken(rig):
    @fault({}, on="server.requestAccountDelete")
    async def backlog(call):
        if claims(call):
            await asyncio.sleep(30)

    contract = "contract.com.atproto.server.requestAccountDelete"
    assert rig.run(backlog, mode="lifecycle", only=contract, timeout=3)[contract].verdict == "error"


def test_a_migrations_token_that_expired_on_the_way_is_minted_again(perform):
    @fault({}, on="server.createAccount")
    async def too_late_once(call):
        if "did" in call.json and call.state.setdefault("first", call) is call:
            return error(401, "AuthenticationFailed", "Token expired")

    async def body(ctx):
        reply, _ = await create_for(ctx, await new_identity(ctx))
        ctx.expect_ok("a", reply)

    report = perform(declared(body, mode="lifecycle"), fault=too_late_once, mode="lifecycle")
    assert report.counts == {"pass": 1}


def test_a_grant_outlasts_its_access_token(perform):
    async def body(ctx):
        grant = await (await automated_user(ctx)).grant()
        first = grant.access_token
        grant.reply = replace(grant.reply, received_at=0)
        ctx.expect_ok("a", await grant.app().xrpc.query(GET_SESSION))
        ctx.expect("b", grant.access_token != first, equals=True)

    assert perform(declared(body, mode="mutate"), mode="mutate").counts == {"pass": 1}


def verifying(locks):
    """Tranquil's two methods, played with the reference's confirmation of an email address."""

    @fault({}, on="server.createAccount")
    async def server(call):
        made = (await call.success()).json
        made["verificationRequired"] = True
        server.unverified[made["did"]] = made, call.json["email"]

    @server.also(["server.createSession", "repo.createRecord"])
    async def gate(call):
        if locks and (call.json.get("identifier") or call.json["repo"]) in server.unverified:
            return error(403, "AccountNotVerified")

    @server.also("server.resendVerification")
    async def resend(call):
        made, _ = server.unverified[call.json["did"]]
        call.path, call.body = "/xrpc/com.atproto.server.requestEmailConfirmation", b""
        call.headers["Authorization"] = f"Bearer {made['accessJwt']}"
        del call.headers["Content-Type"]

    @server.also("server.confirmSignup")
    async def confirm(call):
        made, address = server.unverified.pop(call.json["did"])
        call.json.update(email=address, token=call.json["verificationCode"])
        call.path = "/xrpc/com.atproto.server.confirmEmail"
        call.headers["Authorization"] = f"Bearer {made['accessJwt']}"
        return Reply(200, made) if (await call.forward()).ok else error(400)

    server.unverified = {}
    return server


@pytest.mark.parametrize("locks", [True, False])
def test_a_new_account_is_verified_only_if_it_is_locked(perform, locks):
    report = perform(mutating(writes), fault=(server := verifying(locks)), mode="mutate")
    assert (report.counts, report.leftovers) == ({"pass": 1}, [])
    assert bool(server.unverified) is not locks


def test_without_a_mailbox_only_one_locked_account_is_made(perform):
    checks = mutating(writes, "one"), mutating(writes, "two", kind="fresh")
    report = perform(*checks, fault=(server := verifying(True)), mode="mutate", mailbox=None)
    assert ["give --mailbox" in each for each in report.problems] == [True]
    assert (len(server.unverified), report.leftovers) == (1, [])


def test_a_token_that_waited_in_the_servers_mail_queue_is_passed_over(perform):
    @fault({}, on="server.requestPasswordReset")
    async def queues(call):
        """The first request's mail leaves only with the second's."""
        if call.state.setdefault("first", call) is call:
            return Reply(200)
        await call.xrpc("server.requestPasswordReset", call.json)

    async def body(ctx):
        alice = await ctx.account("alice")
        (await ctx.xrpc.procedure(REQUEST_PASSWORD_RESET, {"email": alice.email})).require()
        form = {"token": await password_reset_token(ctx, alice), "password": alice.password}
        ctx.expect_ok("a", await ctx.xrpc.procedure(RESET_PASSWORD, form))

    report = perform(mutating(body, kind="fresh"), fault=queues, mode="lifecycle")
    assert report.counts == {"pass": 1}


@pytest.mark.parametrize(
    ("did", "resource", "own"),
    [
        ("did:web:pds.test", None, "https://pds.test"),
        ("did:web:pds.test%3A8443", None, "https://pds.test:8443"),
        ("did:plc:" + "a" * 24, "https://pds.test/", "https://pds.test"),
        ("did:plc:" + "a" * 24, "not a URL", None),
        ("did:web:localhost%3A1", "https://pds.test", None),
        ("did:web:relay.test", None, None),
    ],
)
def test_a_development_server_is_reached_under_its_own_name(perform, rig, did, resource, own):
    @fault({}, on="server.describeServer")
    async def named(call):
        (await call.success()).json["did"] = did

    @named.also("/.well-known/oauth-protected-resource")
    async def metadata(call):
        return Reply(200, {"resource": resource})

    async def body(ctx):
        alice, collection = await ctx.account("alice"), ctx.collection()
        there = ctx.server_at(ctx.own_origin).bearer(alice.access_token)
        form = {"repo": alice.did, "collection": collection, "record": {"$type": collection}}
        ctx.expect_ok("a", await there.procedure("com.atproto.repo.createRecord", form))
        ctx.expect("a", ctx.own_origin, equals=own or rig.url)
        # The clean-up goes by the address, so that is what the ledger has to hold.
        listed = ctx.account_factory.ledger.items("record", rig.url, alice.did)
        ctx.expect("a", len(listed), above=0)

    report = perform(mutating(body), fault=named, mode="mutate", upstream="https://relay.test")
    assert (report.counts, report.leftovers) == ({"pass": 1}, [])
