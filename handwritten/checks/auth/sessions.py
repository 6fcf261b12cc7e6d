"""Logging in with a password, staying logged in, and logging out."""

import asyncio
import time
from functools import partial

from atcontract.client.account import create_session
from atcontract.client.endpoints import CREATE_SESSION, DELETE_SESSION, GET_SESSION, REFRESH_SESSION
from atcontract.handwritten.kit.accounts import need_disposable, only_to_sign_in
from atcontract.handwritten.kit.sessions import (
    claims_of,
    get_session,
    log_in,
    log_out,
    new_session,
    refresh,
    tokens_of,
)
from atcontract.handwritten.kit.waiting import need_time
from atcontract.runner.dsl import Context, Exchange, Needs, Skip, divergence, must, should

from . import auth_check

_LOGOUT = f"lexicon:{DELETE_SESSION}#main"
_OTHER_IDENTIFIERS = "reference:login-identifiers"


@auth_check(
    "auth.session.login",
    rationale="Apps pass on whatever identifier a person types, and rely on the password's check.",
    expectations=[
        must("by-handle", "The handle and password open the account's session.", cites="XRPC-22"),
        should("any-case", "A login works with the handle in upper case.", cites="ID-09"),
        divergence(
            "by-did", "A login works with the DID as its identifier.", cites=_OTHER_IDENTIFIERS
        ),
        divergence(
            "by-email",
            "A login works with the email address as its identifier.",
            cites=_OTHER_IDENTIFIERS,
        ),
        must("token-works", "A login's access token authenticates the account.", cites="XRPC-22"),
        should("lowercase", "A session gives the handle in lower case.", cites="ID-10"),
        must("wrong-password", "A login with a wrong password is refused.", cites="XRPC-52"),
    ],
    requires=Needs(accounts=["alice"], endpoints=[CREATE_SESSION]),
)
async def login(ctx: Context) -> None:
    """The right password logs in under each of the account's names, and no other does."""
    alice = await ctx.enter(only_to_sign_in(ctx))
    password = alice.password
    wrong = {"one character longer": password + "x"}
    if alice.created:
        # A run of failures can lock an account, so the user's own gets just one.
        wrong |= {"empty": "", "cut short": password[:-1], "case-swapped": password.swapcase()}
    # Deleting a created account ends its sessions.
    open_session = partial(create_session, ctx.xrpc) if alice.created else partial(log_in, ctx)

    async def log_in_as(id: str, identifier: str | None) -> Exchange | None:
        if not isinstance(identifier, str) or identifier == "handle.invalid":
            ctx.unevaluated(id, "the account has no such identifier")
            return None
        reply = await open_session(identifier, password)
        if ctx.expect_ok(id, reply) and ctx.expect(id, reply.get("did"), equals=alice.did):
            ctx.expect("lowercase", reply.get("handle"), satisfies=(str.islower, "lower case"))
        return reply

    handle = None if alice.handle == "handle.invalid" else alice.handle
    identifiers = {"by-handle": handle}
    # Servers limit sign-ins, and the owner of a real account has to be left some.
    with ctx.attempt("any-case", "by-did", "by-email"):
        need_disposable(alice)
        identifiers |= {"any-case": handle and handle.upper(), "by-did": alice.did}
        identifiers["by-email"] = alice.email
    (control, *_), refusals = await asyncio.gather(
        asyncio.gather(*(log_in_as(*each) for each in identifiers.items())),
        asyncio.gather(*(open_session(alice.handle, each) for each in wrong.values())),
    )
    for how, reply in zip(wrong, refusals, strict=True):
        ctx.expect_refused("wrong-password", reply, control=control, note=f"the password {how}")
    if control:
        await ctx.need_served(reply := await get_session(ctx, control.need(str, "accessJwt")))
        if ctx.expect_ok("token-works", reply):
            ctx.expect("token-works", reply.get("did"), equals=alice.did)


@auth_check(
    "auth.session.refresh",
    rationale="Apps keep a session for months by refreshing it, and trust a logout to end it.",
    expectations=[
        must("renews", "A refresh gives a working access token for the account.", cites="XRPC-23"),
        must("renews-again", "The refresh token from a refresh works in turn.", cites="XRPC-23"),
        must("logs-out", "deleteSession accepts the refresh token.", cites=_LOGOUT),
        must("ends", "After a logout, the refresh token is refused.", cites=_LOGOUT),
        should(
            "ended-error",
            "Refreshing a session that has ended gets ExpiredToken or InvalidToken.",
            cites=f"lexicon:{REFRESH_SESSION}#main",
        ),
        should("status", "A refresh without credentials gets 401.", cites="XRPC-16"),
    ],
    requires=Needs(accounts=["alice"], endpoints=[CREATE_SESSION, REFRESH_SESSION]),
)
async def refresh_and_logout(ctx: Context) -> None:
    """A session can be refreshed again and again, until it is logged out."""
    alice = await ctx.enter(only_to_sign_in(ctx))
    session = await new_session(ctx, alice)
    for id in ("renews", "renews-again"):
        renewed = await refresh(ctx, session.refresh_token)
        if not ctx.expect_ok(id, renewed):
            return
        session.access_token, session.refresh_token = tokens_of(renewed)
        ctx.expect(id, renewed.get("did"), equals=alice.did, on=renewed)
        with ctx.attempt():
            await ctx.need_served(reply := await get_session(ctx, session.access_token))
            if ctx.expect_ok(id, reply):
                ctx.expect(id, reply.get("did"), equals=alice.did)
    # The contract of refreshSession reports a success.
    if not (anonymous := await ctx.xrpc.procedure(REFRESH_SESSION)).ok:
        ctx.expect("status", anonymous.status, equals=401, on=anonymous)
    logout = await log_out(ctx, session.refresh_token)
    await ctx.need_served(logout)
    if ctx.expect_ok("logs-out", logout):
        late = await refresh(ctx, session.refresh_token)
        if ctx.expect_refused("ends", late, control=renewed):
            ctx.expect("ended-error", late.error, one_of=["ExpiredToken", "InvalidToken"])


@auth_check(
    "auth.session.expiry",
    authority="reference",
    rationale="Apps refresh a session on ExpiredToken. Any other error logs the person out.",
    expectations=[
        divergence("signalled", "An expired token gets ExpiredToken.", cites="reference:expiry")
    ],
    requires=Needs(accounts=["alice"], kind="login", endpoints=[GET_SESSION]),
)
async def expiry(ctx: Context) -> None:
    """An access token that has run out is refused as expired."""
    token = (await ctx.account("alice")).access_token
    await ctx.release()
    expires = claims_of(token).get("exp")
    if type(expires) is not int:
        raise Skip("needs access tokens that are JWTs with an exp")
    need_time(ctx, expires - int(time.time()))
    # Nothing announces an expiry. The extra second covers rounding on both sides.
    await asyncio.sleep(max(expires, 0) + 1 - time.time())
    reply = await get_session(ctx, token)
    if reply.ok:
        raise Skip("the server still takes the token, as one that allows for clock drift may")
    ctx.expect("signalled", reply.error, equals="ExpiredToken")
