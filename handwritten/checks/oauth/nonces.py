"""How servers hand out DPoP nonces."""

import re

from atcontract.client.oauth.flow import Flow, challenge
from atcontract.client.oauth.jose import forged, unique
from atcontract.handwritten.kit.cors import FROM_APP, expect_readable, listed
from atcontract.handwritten.kit.oauth import oauth_check, user
from atcontract.handwritten.kit.oauth_clients import public_clients
from atcontract.runner.dsl import Context, Exchange, must, should

# Not random: a server that reads a time from its nonces would answer each run differently.
_WRONG_NONCE = "a-nonce-that-no-server-gave-out-"


def _expect_nonce(ctx: Context, reply: Exchange, case: str) -> bool:
    nonce = reply.headers.get("DPoP-Nonce") or None
    return ctx.expect("always", nonce, differs_from=None, on=reply, note=case)


def _expect_exposed(ctx: Context, reply: Exchange, header: str) -> None:
    names = listed(reply, "Access-Control-Expose-Headers")
    held = header.lower() in names or "*" in names
    expected = f"Access-Control-Expose-Headers with {header}"
    ctx.judge("exposed", held, expected=expected, actual=", ".join(names) or "none", on=reply)


@oauth_check(
    "oauth.dpop.server-nonces",
    rationale="A client that cannot read the nonce can never make a request that succeeds.",
    expectations=[
        must(
            "demand",
            "The authorization server answers a wrong or missing nonce with 400 use_dpop_nonce.",
            cites="OAUTH-80",
        ),
        should(
            "retry", "A demand for a nonce does not spend the refresh token.", cites="OAUTH-103"
        ),
        must("always", "Every answer to a DPoP proof has a DPoP-Nonce.", cites="OAUTH-68"),
        must("exposed", "A script on another origin may read DPoP-Nonce.", cites="OAUTH-20"),
    ],
)
async def server_nonces(ctx: Context) -> None:
    """The authorization server demands nonces, and always supplies one."""
    clients, control = await public_clients(ctx)

    def new() -> Flow:
        return clients.flow().but(headers=FROM_APP)

    def supplied(reply: Exchange, case: str) -> None:
        if _expect_nonce(ctx, reply, case):
            expect_readable(ctx, "exposed", reply)
            _expect_exposed(ctx, reply, "DPoP-Nonce")

    def demanded(reply: Exchange, case: str, control: Exchange) -> None:
        # Accepting the proof is a finding of the checks on proofs.
        if not reply.ok:
            ctx.expect_refused(
                "demand", reply, control=control, status=400, error="use_dpop_nonce", note=case
            )
        supplied(reply, case)

    demanded(await new().with_nonce(None).push(), "a push with no nonce", control)
    demanded(await new().with_nonce(_WRONG_NONCE).push(), "a push with a wrong nonce", control)
    supplied(await new().push(), "a valid push")
    supplied(await new().push(response_type=None), "an invalid push")
    supplied(await new().but(proof=forged).push(), "a push with a forged proof")
    supplied(await new().refresh(unique()), "an unknown refresh token")

    grant = await (await user(ctx)).session(ctx)
    flow = grant.flow.but(headers=FROM_APP)
    supplied(renewed := await grant.refresh(flow), "a valid refresh")
    stale = await grant.refresh(flow.with_nonce(_WRONG_NONCE))
    demanded(stale, "a refresh with a wrong nonce", renewed)
    if renewed.ok:
        ctx.expect_ok("retry", await grant.refresh())


@oauth_check(
    "oauth.dpop.resource-nonces",
    rationale="Clients look for this exact challenge to learn that they should try again.",
    expectations=[
        must(
            "demand",
            "The PDS answers a wrong or missing nonce with a use_dpop_nonce challenge.",
            cites="OAUTH-81",
        ),
        should("status", "The PDS's demand for a nonce has status 401.", cites="OAUTH-81"),
        must("always", "Every answer to a DPoP proof has a DPoP-Nonce.", cites="OAUTH-68"),
        should(
            "exposed", "Under CORS, DPoP-Nonce and WWW-Authenticate are exposed.", cites="OAUTH-98"
        ),
    ],
)
async def resource_nonces(ctx: Context) -> None:
    """The PDS demands nonces, and always supplies one."""
    grant = await (await user(ctx)).session(ctx)
    flow = grant.flow.but(headers=FROM_APP)

    async def call(case: str, flow: Flow, token: str | None = None) -> Exchange:
        reply = await grant.get_session(flow, token)
        if _expect_nonce(ctx, reply, case) and "Access-Control-Allow-Origin" in reply.headers:
            _expect_exposed(ctx, reply, "DPoP-Nonce")
            if challenge(reply):
                _expect_exposed(ctx, reply, "WWW-Authenticate")
        return reply

    control = (await call("a valid call", flow)).require()

    async def demanded(case: str, nonce: str | None) -> None:
        reply = await call(case, flow.with_nonce(nonce))
        # RFC 9449 gives 401 here, and the atproto specification mentions only 400.
        if not reply.ok and ctx.expect_refused("demand", reply, control=control, status=(400, 401)):
            ctx.expect("status", reply.status, equals=401, on=reply, note=case)
            asks = (re.compile(r"(?i:DPoP)\s.*use_dpop_nonce").search, "DPoP with use_dpop_nonce")
            ctx.expect("demand", challenge(reply), satisfies=asks, note="WWW-Authenticate")

    await ctx.gather(
        demanded("no nonce", None),
        demanded("a wrong nonce", _WRONG_NONCE),
        call("a forged proof", flow.but(proof=forged)),
        call("an unknown token", flow, unique()),
    )
    _expect_nonce(ctx, await grant.app(flow).upload(b"atcontract\n", "text/plain"), "a POST")
