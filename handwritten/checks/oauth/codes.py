"""Ways to get tokens, or scopes, that were never meant to be given."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial

from atcontract.client.oauth.flow import Flow
from atcontract.client.oauth.jose import Key, s256, unique, withheld
from atcontract.handwritten.kit.oauth import GENERIC, automated_user, oauth_check
from atcontract.handwritten.kit.oauth_flows import FlowOutcome, expect_no_grant, restarting
from atcontract.runner.dsl import Context, Exchange, divergence, must, should


@oauth_check(
    "oauth.grant.code-misuse",
    rationale="A code passes through the browser, so a thief must be unable to use it.",
    expectations=[
        must("verifier", "A wrong PKCE verifier gets invalid_grant.", cites="OAUTH-42"),
        must("no-verifier", "A code is refused without its verifier.", cites="OAUTH-42"),
        must(
            "implied-plain", "A challenge with no method is not taken as plain.", cites="OAUTH-38"
        ),
        must("reused-challenge", "A PKCE challenge starts one session only.", cites="OAUTH-39"),
        must("other-key", "A code is refused with another DPoP key.", cites="OAUTH-50"),
        must("announced-key", "A code is bound to the key that dpop_jkt named.", cites="OAUTH-50"),
        must("no-proof", "A code is refused without a DPoP proof.", cites="OAUTH-66"),
        must("other-client", "A code is refused for another client.", cites="OAUTH-61"),
        should("other-redirect", "A code is refused with another redirect_uri.", cites="OAUTH-93"),
    ],
)
async def code_misuse(ctx: Context) -> None:
    """A code works only for the client that asked for it."""
    alice = await automated_user(ctx)

    async def refused(id: str, misuse: Callable[[Flow, str], Awaitable[Exchange]]) -> None:
        # Each case has a code of its own, as a refusal may spend it.
        async def with_a_code() -> Exchange:
            tried = await alice.attempt(redeem=False)
            return await misuse(tried.flow, tried.code)

        error = "invalid_grant" if id == "verifier" else None
        ctx.expect_refused(id, await restarting(with_a_code), control=control, error=error)

    control, other = alice.first.tokens, alice.flow().client
    await ctx.gather(
        refused("verifier", lambda it, code: it.redeem(code, code_verifier=unique())),
        refused("verifier", lambda it, code: it.redeem(code, code_verifier=s256(it.verifier))),
        refused("no-verifier", lambda it, code: it.redeem(code, code_verifier=None)),
        refused("other-key", lambda it, code: it.but(key=Key()).redeem(code)),
        refused("no-proof", lambda it, code: it.but(proof=withheld).redeem(code)),
        refused("other-client", lambda it, code: it.redeem(code, client_id=other.id)),
        refused(
            "other-redirect", lambda it, code: it.redeem(code, redirect_uri=other.redirect_uri)
        ),
    )

    async def implied_plain() -> FlowOutcome:
        flow = alice.flow()
        return await alice.attempt_once(
            flow, code_challenge=flow.verifier, code_challenge_method=None
        )

    async def announced_key() -> FlowOutcome:
        flow = alice.flow()
        pushed = await flow.but(proof=withheld).push(dpop_jkt=Key().thumbprint)
        return await alice.attempt(flow, url=flow.page_url(pushed))

    expect_no_grant(ctx, "implied-plain", await restarting(implied_plain))
    reused = partial(alice.attempt_once, alice.first.flow.but(state=unique(), key=Key()))
    expect_no_grant(ctx, "reused-challenge", await restarting(reused))
    with ctx.attempt("announced-key"):
        expect_no_grant(ctx, "announced-key", await restarting(announced_key))


@oauth_check(
    "oauth.grant.code-replay",
    rationale="A code that arrives twice was stolen, and either holder may be the thief.",
    expectations=[
        should("once", "A code cannot be exchanged twice.", cites="OAUTH-40"),
        should("revokes", "Replaying a code ends the session that it began.", cites="OAUTH-41"),
        divergence(
            "others-remain", "Replaying a code ends no other session.", cites="reference:revocation"
        ),
    ],
)
async def code_replay(ctx: Context) -> None:
    """A code works once."""
    alice = await automated_user(ctx)
    bystander, tried = await alice.grant(), await alice.in_new_browser(ctx).attempt()
    grant = alice.granted(tried)
    again = await tried.flow.redeem(tried.code)
    ctx.expect_refused("once", again, control=tried.tokens)
    ctx.expect_ok("others-remain", control := await bystander.refresh())
    ctx.expect_refused("revokes", await grant.refresh(), control=control)


@oauth_check(
    "oauth.grant.scope-limits",
    rationale="An app's declared scopes are the most that it can ever be given.",
    expectations=[
        must(
            "undeclared",
            "A scope that the client does not declare is not granted.",
            cites="OAUTH-33",
        ),
        should("unrequested", "A scope that was not requested is not granted.", cites="OAUTH-94"),
        must("no-atproto", "Without the atproto scope, nothing is allowed.", cites="OAUTH-34"),
    ],
)
async def scope_limits(ctx: Context) -> None:
    """A grant is no wider than the client declared and requested."""
    alice = await automated_user(ctx)
    alice.granted(alice.first).need_scope("transition:generic")

    async def not_granted(id: str, flow: Flow, requested: str) -> None:
        tried = await alice.attempt(flow.but(client=replace(flow.client, scope=requested)))
        scopes = alice.granted(tried).scopes if tried.granted else []
        ctx.expect(id, scopes, lacks="transition:generic", on=tried.last)

    await ctx.gather(
        not_granted("undeclared", alice.flow(), GENERIC),
        not_granted("unrequested", alice.clients.flow(GENERIC), "atproto"),
    )
    tried = await alice.attempt(alice.clients.flow(GENERIC), scope="transition:generic")
    # A server may add the scope, and then has to say so.
    if not tried.granted or "atproto" in str(tried.tokens.get("scope")).split():
        ctx.holds("no-atproto")
    else:
        control = await (await alice.session(ctx)).get_session()
        ctx.expect_refused("no-atproto", await alice.granted(tried).get_session(), control=control)
