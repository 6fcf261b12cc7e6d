"""Tokens that a server must not take: forged ones, and real ones of the wrong kind."""

from atcontract.client.endpoints import CREATE_SESSION, GET_SESSION
from atcontract.client.errors import Dropped, GatewayError
from atcontract.handwritten.kit.accounts import disposable_if_possible, need_disposable, try_write
from atcontract.handwritten.kit.forgery import forgeries
from atcontract.handwritten.kit.sessions import (
    NO_METHOD,
    get_session,
    new_session,
    refresh,
    service_token,
    with_token,
)
from atcontract.protocol.jwt import read_jwt
from atcontract.runner.dsl import Account, Context, Exchange, Needs, must, should

from . import auth_check

_ANSWERED = should("answered", "A token that is not taken still gets an answer.", cites="XRPC-58")
_DROPPED = "the connection dropped on every try, while the valid token was answered"


async def _uses(ctx: Context, account: Account, token: str) -> list[Exchange]:
    """A read and a write, as servers often guard the two by different code.

    Empty if the token crashes the server's handler. Unlike a bad link, that ends the connection
    for one request on each of the transport's tries, and never for another. The runner would
    see that only by repeating the check, which it does not do on a real account, and the tokens
    after this one would go untried.
    """
    for _ in range(2):
        try:
            read = await get_session(ctx, token)
        except (Dropped, GatewayError) as lost:
            if isinstance(lost, GatewayError) and lost.exchange.status != 502:
                raise
            (await account.xrpc.query(GET_SESSION)).require()
        else:
            return [read, await try_write(with_token(account, token), ctx.collection())]
    return []


@auth_check(
    "auth.token.forged",
    rationale="A server that reads a token without verifying it lets anyone act as any account.",
    expectations=[
        must("access", "An altered or unsigned access token is refused.", cites="XRPC-53"),
        must("refresh", "An altered or unsigned refresh token is refused.", cites="XRPC-53"),
        _ANSWERED,
    ],
    requires=Needs(accounts=["alice"], endpoints=[CREATE_SESSION]),
)
async def forged(ctx: Context) -> None:
    """Only a token exactly as the server issued it is accepted."""
    alice = await ctx.enter(disposable_if_possible(ctx))
    # This renews the token if it has run out.
    await alice.xrpc.query(GET_SESSION)
    access = alice.access_token
    # The real token goes first, so that a cache keyed on a part of it is warm.
    controls = await _uses(ctx, alice, access)
    for how, token in forgeries(access).items():
        replies, note = await _uses(ctx, alice, token), f"the token with {how}"
        ctx.judge("answered", bool(replies), expected="a refusal", actual=_DROPPED, note=note)
        for reply, control in zip(replies, controls, strict=False):
            ctx.expect_refused("access", reply, control=control, note=note)
    need_disposable(alice)
    session = await new_session(ctx, alice)
    renewal = session.refresh_token or ""
    # Here it goes last, as using it may spend it.
    attempts = {how: await refresh(ctx, token) for how, token in forgeries(renewal).items()}
    control = await refresh(ctx, renewal)
    for how, reply in attempts.items():
        ctx.expect_refused("refresh", reply, control=control, note=f"the token with {how}")
    session.adopt(control)


@auth_check(
    "auth.token.kinds",
    rationale="If one kind passes for another, a short-lived or lent token becomes a full session.",
    expectations=[
        should("typ", "Session JWTs have typ at+jwt and refresh+jwt.", cites="XRPC-24"),
        should(
            "refresh-as-access",
            "A refresh token does not work as an access token.",
            cites="XRPC-25",
        ),
        should("access-as-refresh", "An access token cannot refresh a session.", cites="XRPC-25"),
        must(
            "service-as-access",
            "A token minted for another service does not work as an access token.",
            cites="XRPC-41",
        ),
        _ANSWERED,
    ],
    requires=Needs(accounts=["alice"], kind="disposable", endpoints=[CREATE_SESSION]),
)
async def kinds(ctx: Context) -> None:
    """Access, refresh and service tokens are kept apart."""
    alice = await ctx.account("alice")
    session = await new_session(ctx, alice)
    access, renewal = session.access_token, session.refresh_token or ""
    for token, typ in ((access, "at+jwt"), (renewal, "refresh+jwt")):
        if jwt := read_jwt(token):
            ctx.expect("typ", jwt.header.get("typ"), equals=typ)
    ctx.unevaluated("typ", "the server's tokens are not JWTs")
    controls = await _uses(ctx, alice, access)
    wrong = [("refresh-as-access", "the refresh token", renewal)]
    for method in (NO_METHOD, GET_SESSION, None):
        with ctx.attempt("service-as-access"):
            lent = await service_token(alice, lxm=method)
            if lent.ok or method == NO_METHOD:
                note = f"a service token for {method or 'no particular method'}"
                wrong.append(("service-as-access", note, lent.need(str, "token")))
    for id, note, token in wrong:
        with ctx.attempt(id):
            replies = await _uses(ctx, alice, token)
            ctx.judge("answered", bool(replies), expected="a refusal", actual=_DROPPED, note=note)
            for reply, control in zip(replies, controls, strict=False):
                ctx.expect_refused(id, reply, control=control, note=note)
    swapped = await refresh(ctx, access)
    control = await refresh(ctx, renewal)
    ctx.expect_refused("access-as-refresh", swapped, control=control)
    session.adopt(control)
