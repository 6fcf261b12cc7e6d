"""Clients that authenticate with a signed assertion."""

import time
from dataclasses import replace
from functools import partial

from atcontract.client.oauth.clients import key_set
from atcontract.client.oauth.jose import (
    Key,
    Tamper,
    forged,
    unique,
    untouched,
    with_high_s,
    withheld,
)
from atcontract.handwritten.kit.did_web import ok_through_site
from atcontract.handwritten.kit.oauth import automated_user, oauth_check
from atcontract.handwritten.kit.oauth_clients import hosted_clients
from atcontract.handwritten.kit.oauth_flows import restarting
from atcontract.runner.dsl import BrokenPrerequisite, Context, Exchange, divergence, must, should

# Seconds by which a client's clock is fast.
_SKEW = 5


@oauth_check(
    "oauth.client.assertions",
    rationale="A confidential client gets long sessions because nobody else can pose as it.",
    expectations=[
        must("jwks", "An assertion by a key in jwks is taken.", cites="OAUTH-53"),
        must("jwks-uri", "An assertion by a key at jwks_uri is taken.", cites="OAUTH-53"),
        should("high-s", "An assertion whose signature has a high S is taken.", cites="OAUTH-53"),
        must("missing", "A confidential client with no assertion is refused.", cites="OAUTH-53"),
        must(
            "signature", "An assertion that the client did not sign is refused.", cites="OAUTH-53"
        ),
        must("subject", "An assertion about another client is refused.", cites="OAUTH-53"),
        must("expired", "An expired assertion is refused.", cites="OAUTH-53"),
        must("audience", "An assertion for another audience is refused.", cites="OAUTH-54"),
        must("no-jti", "An assertion without a jti is refused.", cites="OAUTH-55"),
        must("replayed", "An assertion whose jti was seen before is refused.", cites="OAUTH-55"),
        divergence(
            "no-kid", "An assertion without a kid is refused.", cites="reference:client-kid"
        ),
        should("aged", "An assertion that is half a minute old is taken.", cites="OAUTH-56"),
        should("clock-skew", "An assertion dated a few seconds ahead is taken.", cites="OAUTH-91"),
    ],
)
async def assertions(ctx: Context) -> None:
    """A confidential client has to prove itself when it pushes a request."""
    clients, key = await ctx.use(hosted_clients), Key()
    (await clients.push()).require()
    server, site, flow = clients.provider, clients.site, clients.flow(key=key)

    async def push(tamper: Tamper = untouched) -> Exchange:
        return await flow.again().but(assertion=tamper).push()

    if not ctx.expect_ok("jwks", control := await ok_through_site(push)):
        raise BrokenPrerequisite("rests on jwks, which is broken")

    async def refused(id: str, tamper: Tamper, note: str | None = None) -> None:
        ctx.expect_refused(id, await restarting(partial(push, tamper)), control=control, note=note)

    def dated(seconds: int) -> Tamper:
        return lambda jwt: jwt.claiming(iat=server.now() + seconds, exp=server.now() + seconds + 60)

    other = site.url("/another-client.json")
    await ctx.gather(
        refused("missing", withheld),
        refused("signature", forged, "signed by another key"),
        refused("signature", lambda jwt: jwt.headed(alg="none"), "alg none"),
        refused("subject", lambda jwt: jwt.claiming(sub=other), "sub"),
        refused("subject", lambda jwt: jwt.claiming(iss=other), "iss"),
        refused("expired", dated(-3600)),
        refused("audience", lambda jwt: jwt.claiming(aud="https://atcontract.example.com")),
        refused("audience", lambda jwt: jwt.claiming(aud=None), "no aud"),
        refused("no-jti", lambda jwt: jwt.claiming(jti=None)),
        refused("no-kid", lambda jwt: jwt.headed(kid=None)),
    )
    site.publish(url := f"{flow.client.id}.jwks", key_set([Key(), key]))
    ctx.expect_ok("jwks-uri", await clients.push(key=key, jwks=None, jwks_uri=url))
    ctx.expect_ok("high-s", await push(with_high_s))
    ctx.expect_ok("aged", await push(dated(-30)))
    jti = unique()
    first, again = [await push(lambda jwt: jwt.claiming(jti=jti)) for _ in range(2)]
    ctx.expect_refused("replayed", again, control=first)
    for _ in range(3):
        started = time.monotonic()
        reply = await push(dated(_SKEW))
        # A slow request arrives after its date. Rounding takes up to a second off the skew.
        if not reply.ok or time.monotonic() - started < _SKEW - 1:
            ctx.expect_ok("clock-skew", reply)
            return
    ctx.unevaluated("clock-skew", "each request took so long that its date had come")


@oauth_check(
    "oauth.client.confidential-session",
    rationale="Removing a leaked key ends its sessions only if each is bound to one key.",
    expectations=[
        must("granted", "A confidential client gets tokens and renews them.", cites="OAUTH-53"),
        must("exchange", "A confidential client's code needs a valid assertion.", cites="OAUTH-53"),
        must("refresh", "A confidential client's refresh needs an assertion.", cites="OAUTH-53"),
        must("same-key", "Only the key that began a session can refresh it.", cites="OAUTH-57"),
    ],
)
async def confidential_session(ctx: Context) -> None:
    """A confidential client's session stays bound to the key that began it."""
    clients, alice = await ctx.use(hosted_clients), await automated_user(ctx)
    key, spare = Key(), Key()
    new_flow = partial(clients.flow, key=key, jwks=key_set([key, spare]))
    tried = await alice.attempt(new_flow())
    ctx.expect_ok("granted", tried.tokens)
    ctx.expect_ok("granted", renewed := await alice.granted(tried).refresh(), note="the refresh")

    async def exchange(tamper: Tamper, note: str) -> None:
        approved = await alice.attempt(new_flow(), redeem=False)
        reply = await approved.flow.but(assertion=tamper).redeem(approved.code)
        ctx.expect_refused("exchange", reply, control=tried.tokens, note=note)

    async def refresh(id: str, tamper: Tamper = untouched, signer: Key = key) -> None:
        grant = await alice.grant(flow=new_flow())
        misused = grant.flow.but(client=replace(grant.flow.client, key=signer), assertion=tamper)
        ctx.expect_refused(id, await grant.refresh(misused), control=renewed)

    await ctx.gather(
        exchange(withheld, "no assertion"),
        exchange(forged, "signed by another key"),
        refresh("refresh", withheld),
        refresh("same-key", signer=spare),
    )
