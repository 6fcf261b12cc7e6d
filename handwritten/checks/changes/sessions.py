"""Sessions and app passwords belong to one account."""

from dataclasses import replace

from atcontract.client import endpoints
from atcontract.client.account import create_session
from atcontract.handwritten.kit.accounts import sign_in_anew
from atcontract.handwritten.kit.sessions import log_out, refresh, unique_text
from atcontract.runner.dsl import Context, Needs, divergence, must, should

from . import change_check
from ._pair import UNTOUCHED, shared_pair, take_turn

_SIGNUP = "lexicon:com.atproto.server.createAccount#main"


@change_check(
    "changes.signup.session",
    rationale="The app carries on with the tokens from signup, and never asks for the password.",
    expectations=[
        should("access", "The access token from signup is the new account's.", cites=_SIGNUP),
        should("refresh", "The refresh token from signup renews the session.", cites=_SIGNUP),
    ],
    requires=Needs(endpoints=[endpoints.GET_SESSION, endpoints.REFRESH_SESSION]),
)
async def signup_session(ctx: Context) -> None:
    """Both of the tokens that signup gives work."""
    pair = await ctx.use(shared_pair)
    for id, reply in (("access", pair.first_read), ("refresh", pair.first_refresh)):
        if ctx.expect_ok(id, reply):
            ctx.expect(id, reply.get("did"), equals=pair.bob.did, on=reply)


@change_check(
    "changes.app-password.apart",
    rationale="People give their app passwords the same few names, and servers look them up by it.",
    expectations=[
        must("own-account", "An app password opens no other account.", cites="XRPC-52"),
        divergence(
            "main-session",
            "Revoking an app password leaves the sessions of the account's own password.",
            cites="reference:app-passwords",
        ),
        UNTOUCHED,
    ],
    requires=Needs(endpoints=[endpoints.CREATE_APP_PASSWORD, endpoints.REVOKE_APP_PASSWORD]),
)
async def app_passwords(ctx: Context) -> None:
    """Two accounts' app passwords of one name have nothing to do with each other."""
    alice, bob, pair = await take_turn(ctx)
    name = {"name": unique_text()}
    await ctx.need_served(first := await alice.xrpc.procedure(endpoints.CREATE_APP_PASSWORD, name))
    first.require()
    password = (await bob.xrpc.procedure(endpoints.CREATE_APP_PASSWORD, name)).need(str, "password")
    login = (await create_session(ctx.xrpc, bob.did, password)).require()
    ctx.expect_refused(
        "own-account", await create_session(ctx.xrpc, alice.did, password), control=login
    )

    # A session that no earlier check can have ended.
    (await sign_in_anew(alice)).require()
    (await alice.xrpc.procedure(endpoints.REVOKE_APP_PASSWORD, name)).require()
    again = await create_session(ctx.xrpc, bob.did, password)
    ctx.expect_ok(UNTOUCHED.id, again, note="an app password of the name that was revoked")
    if pair.first_refresh.ok:
        renewed = await refresh(ctx, login.need(str, "refreshJwt"))
        ctx.expect_ok(UNTOUCHED.id, renewed, note="the session of that app password")
        if ctx.expect_ok("main-session", main := await refresh(ctx, alice.refresh_token)):
            alice.adopt(main)


@change_check(
    "changes.logout.others",
    rationale="People are signed in on several devices, and log out on one.",
    expectations=[
        should(
            "own-sessions",
            "Refreshing and ending one session leaves the account's other sessions working.",
            cites=f"lexicon:{endpoints.DELETE_SESSION}#main",
        ),
        UNTOUCHED,
    ],
    requires=Needs(endpoints=[endpoints.DELETE_SESSION, endpoints.REFRESH_SESSION]),
)
async def logout(ctx: Context) -> None:
    """A refresh and a logout concern one session alone."""
    alice, _, pair = await take_turn(ctx)
    phone, laptop = replace(alice), alice
    (await sign_in_anew(phone)).require()
    (await sign_in_anew(laptop)).require()
    phone.adopt(await refresh(ctx, phone.refresh_token))
    renewed = await refresh(ctx, laptop.refresh_token)
    if ctx.expect_ok("own-sessions", renewed, note="after another's refresh"):
        laptop.adopt(renewed)
    if not (await log_out(ctx, phone.refresh_token)).ok:
        # auth.session.refresh reports a server that wants the other token here.
        (await log_out(ctx, phone.access_token)).require()
    if renewed.ok:
        again = await refresh(ctx, laptop.refresh_token)
        if ctx.expect_ok("own-sessions", again, note="after another's logout"):
            laptop.adopt(again)
    if ctx.has_broken():
        # Or the next check would take the blame.
        await sign_in_anew(alice)
    ctx.expect_ok(UNTOUCHED.id, await pair.refresh_bob(ctx), note="after a logout")
