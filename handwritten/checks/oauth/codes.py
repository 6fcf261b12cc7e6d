"""Ways to get tokens, or scopes, that were never meant to be given."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from atcontract.client.endpoints import GET_SESSION
from atcontract.client.oauth.flow import Flow
from atcontract.client.oauth.jose import Key, s256, unique, withheld
from atcontract.handwritten.kit.oauth import (
    GENERIC,
    attempt,
    automated_user,
    expect_no_grant,
    new_browser,
    oauth_check,
)
from atcontract.runner.dsl import Context, Exchange, must, should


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
    control = alice.first.tokens

    # Each case has a code of its own, as a refusal may spend it.
    async def refused(id: str, misuse: Callable[[Flow, str], Awaitable[Exchange]]) -> None:
        flow = alice.clients.flow()
        reply = await misuse(flow, await alice.code(flow))
        error = "invalid_grant" if id == "verifier" else None
        ctx.expect_refused(id, reply, control=control, error=error)

    async def implied_plain() -> None:
        flow = alice.clients.flow()
        tried = await alice.attempt(flow, code_challenge=flow.verifier, code_challenge_method=None)
        await expect_no_grant(ctx, "implied-plain", tried)

    async def reused_challenge() -> None:
        flow = alice.first.flow.but(state=unique(), key=Key())
        await expect_no_grant(ctx, "reused-challenge", await alice.attempt(flow))

    async def announced_key() -> None:
        flow = alice.clients.flow()
        pushed = await flow.but(proof=withheld).push(dpop_jkt=Key().thumbprint)
        await expect_no_grant(
            ctx, "announced-key", await alice.attempt(flow, url=flow.page_url(pushed))
        )

    other = alice.clients.flow().client
    await ctx.gather(
        refused("verifier", lambda flow, code: flow.redeem(code, code_verifier=unique())),
        refused(
            "verifier", lambda flow, code: flow.redeem(code, code_verifier=s256(flow.verifier))
        ),
        refused("no-verifier", lambda flow, code: flow.redeem(code, code_verifier=None)),
        implied_plain(),
        reused_challenge(),
        refused("other-key", lambda flow, code: flow.but(key=Key()).redeem(code)),
        announced_key(),
        refused("no-proof", lambda flow, code: flow.but(proof=withheld).redeem(code)),
        refused("other-client", lambda flow, code: flow.redeem(code, client_id=other.id)),
        refused(
            "other-redirect", lambda flow, code: flow.redeem(code, redirect_uri=other.redirect_uri)
        ),
    )


@oauth_check(
    "oauth.grant.code-replay",
    rationale="A code that arrives twice was stolen, and either holder may be the thief.",
    expectations=[
        should("once", "A code cannot be exchanged twice.", cites="OAUTH-40"),
        should("revokes", "Replaying a code ends the session that it began.", cites="OAUTH-41"),
    ],
)
async def code_replay(ctx: Context) -> None:
    """A code works once."""
    alice = await automated_user(ctx)
    # In a browser of its own, which the server may rightly sign out.
    browser = new_browser(ctx, alice.clients.provider, alice.account)
    ctx.defer(browser.sign_out)
    tried = await attempt(alice.clients.flow(), browser.approve)
    grant = alice.granted(tried)
    again = await tried.flow.redeem(tried.code)
    ctx.expect_refused("once", again, control=tried.tokens)
    control = await (await alice.grant()).refresh()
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

    async def not_granted(id: str, declared: str, requested: str) -> None:
        flow = alice.clients.flow(declared)
        tried = await alice.attempt(flow.but(client=replace(flow.client, scope=requested)))
        scopes = alice.granted(tried).scopes if tried.granted else []
        ctx.expect(id, scopes, lacks="transition:generic", on=tried.last)

    async def no_atproto() -> None:
        tried = await alice.attempt(alice.clients.flow(GENERIC), scope="transition:generic")
        # A server may add the scope, and then has to say so.
        if not tried.granted or "atproto" in str(tried.tokens.get("scope")).split():
            ctx.holds("no-atproto")
            return
        control = await alice.granted(alice.first).app().xrpc.query(GET_SESSION)
        reply = await alice.granted(tried).app().xrpc.query(GET_SESSION)
        ctx.expect_refused("no-atproto", reply, control=control)

    await ctx.gather(
        not_granted("undeclared", "atproto", GENERIC),
        not_granted("unrequested", GENERIC, "atproto"),
        no_atproto(),
    )
