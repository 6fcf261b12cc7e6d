"""The service tokens that getServiceAuth mints."""

import time

from atcontract.client.endpoints import CREATE_APP_PASSWORD, GET_SERVICE_AUTH
from atcontract.handwritten.kit.sessions import NO_METHOD, NO_SERVICE, claims_of, service_token
from atcontract.runner.dsl import Context, Needs, Skip, divergence, must, should

from . import _claims, auth_check

_NEEDS = Needs(accounts=["alice"], kind="login", endpoints=[GET_SERVICE_AUTH])
_LEXICON = f"lexicon:{GET_SERVICE_AUTH}#main"
_DAY = 24 * 60 * 60


@auth_check(
    "auth.service-token.claims",
    rationale="Feeds, video uploads and migration all rest on another service accepting the token.",
    expectations=[
        *_claims.EXPECTATIONS,
        must("no-lxm", "A service token requested for no method has no lxm.", cites="XRPC-54"),
    ],
    requires=_NEEDS,
)
async def claims(ctx: Context) -> None:
    """A service token says what was asked for, and carries the account's signature."""
    alice = await ctx.account("alice")
    issuer = await _claims.Issuer.of(ctx, alice.did)
    # Repeating one request also shows a cached token. The last two tokens follow below.
    for _ in range(_claims.TOKENS_FOR_LOW_S - 2):
        reply = await service_token(alice)
        issuer.judge(reply.need(str, "token"), NO_SERVICE, NO_METHOD, reply)
    with ctx.attempt("aud-fragment"):
        audience = f"{NO_SERVICE}#atcontract"
        ctx.expect_ok("aud-fragment", reply := await service_token(alice, audience))
        issuer.judge(reply.need(str, "token"), audience, NO_METHOD, reply)
    reply = await service_token(alice, lxm=None)
    if jwt := issuer.judge(reply.need(str, "token"), NO_SERVICE, None, reply):
        ctx.expect("no-lxm", jwt.claims.get("lxm"), equals=None)


@auth_check(
    "auth.service-token.limits",
    authority="lexicon",
    rationale="A service token cannot be revoked, so only its lifetime and method limit it.",
    expectations=[
        must("exp-honoured", "A service token expires at the requested exp.", cites=_LEXICON),
        should("past", "Requesting an exp in the past gets BadExpiration.", cites=_LEXICON),
        should("distant", "No service token is made to last a year.", cites="XRPC-37"),
        divergence(
            "account-methods",
            "No service token is minted for a method that manages the account.",
            cites="reference:protected-methods",
        ),
    ],
    requires=_NEEDS,
)
async def limits(ctx: Context) -> None:
    """A service token expires when asked, within bounds."""
    alice = await ctx.account("alice")
    control = await service_token(alice)
    if not (usual := claims_of(control.need(str, "token"))):
        raise Skip("needs service tokens that are JWTs")
    # The server's own time, so that a wrong clock is reported once, elsewhere.
    now = usual.get("iat")
    if type(now) is not int or abs(now - int(time.time())) > _DAY:
        now = int(time.time())

    async def granted(exp: int) -> object:
        return claims_of((await service_token(alice, exp=exp)).need(str, "token")).get("exp")

    # One below the default, which no bound can explain, and one above it, which may be capped.
    with ctx.attempt("exp-honoured"):
        ctx.expect("exp-honoured", await granted(now + 45), equals=now + 45)
    with ctx.attempt("exp-honoured"):
        ctx.expect("exp-honoured", await granted(now + 900), above=now, at_most=now + 900)
    past = await service_token(alice, exp=now - _DAY)
    ctx.expect_refused("past", past, control=control, error="BadExpiration")
    distant = await service_token(alice, exp=now + 365 * _DAY)
    if claims := claims_of(distant.get("token")):
        ctx.expect("distant", claims.get("exp"), below=now + 365 * _DAY)
    else:
        ctx.expect_refused("distant", distant, control=control)
    protected = await service_token(alice, lxm=CREATE_APP_PASSWORD)
    ctx.expect_refused("account-methods", protected, control=control)
