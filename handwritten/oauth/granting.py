"""From the user's approval to the first tokens."""

from dataclasses import replace

from yarl import URL

from atcontract.client.oauth.browser import Callback
from atcontract.client.oauth.flow import Flow
from atcontract.client.oauth.grant import Grant
from atcontract.client.oauth.jose import Key, unique, withheld
from atcontract.handwritten.oauth._token_response import TOKEN_RESPONSE, expect_token_response
from atcontract.handwritten.oauth._user import (
    GENERIC,
    GET_SESSION,
    attempt,
    driven_user,
    expect_no_grant,
    first_user,
    robot_for,
    stranger,
)
from atcontract.runner.dsl import Context, Skip, check, must, should

_REDIRECT = [
    must("redirect", "The user is sent to the redirect_uri.", cites="OAUTH-49"),
    must("state", "The state comes back unchanged, in the query.", cites="OAUTH-49"),
    must("iss", "The query names the issuer.", cites="OAUTH-48"),
]


def _expect_redirect(ctx: Context, flow: Flow, callback: Callback) -> None:
    bare = callback.url.with_query(None).with_fragment(None)
    ctx.expect("redirect", str(bare), equals=str(URL(flow.client.redirect_uri)), on=callback.reply)
    ctx.expect("state", callback.url.query.get("state"), equals=flow.state, on=callback.reply)
    ctx.expect("iss", callback.url.query.get("iss"), equals=flow.provider.issuer, on=callback.reply)


@check(
    "oauth.grant.code-flow",
    tier=3,
    mode="mutate",
    authority="spec",
    rationale="Client libraries check each of these, and refuse the session when one is wrong.",
    expectations=[
        *_REDIRECT,
        must("code", "Approval puts a code in the query.", cites=["OAUTH-49", "OAUTH-83"]),
        must("exchanged", "The code is exchanged for tokens.", cites="OAUTH-67"),
        *TOKEN_RESPONSE,
        must("sub", "The response gives the account's DID as sub.", cites="OAUTH-36"),
        should("lifetime", "The access token lasts under 30 minutes.", cites="OAUTH-62"),
        should("advertised", "A transitional scope is in scopes_supported.", cites="OAUTH-13"),
        must("empty-parameters", "An empty parameter counts as absent.", cites="OAUTH-89"),
    ],
)
async def code_flow(ctx: Context) -> None:
    """A user signs in and approves, and the client gets tokens."""
    alice = await ctx.use(first_user)
    flow, callback = alice.first.flow, alice.first.callback
    if callback is None or callback.get("error") == "access_denied":
        raise alice.first.stopped or Skip("the request was not approved")
    _expect_redirect(ctx, flow, callback)
    ctx.expect("code", [*callback.url.query], contains="code", on=callback.reply)
    ctx.expect_ok("exchanged", tokens := alice.first.tokens)
    expect_token_response(ctx, tokens.require())
    if alice.driven:
        ctx.expect("sub", tokens.get("sub"), equals=alice.account.did, on=tokens)
    if type(lifetime := tokens.get("expires_in")) is int:
        ctx.expect("lifetime", lifetime, below=30 * 60, on=tokens)
    for scope in Grant(flow, alice.account, tokens).scopes:
        if scope.startswith("transition:"):
            listed = flow.provider.metadata.get("scopes_supported")
            ctx.expect("advertised", listed, contains=scope, on=tokens)

    # Characters that a careless redirect would not escape.
    alice = await driven_user(ctx)
    flow = alice.apps.flow().but(state=f"{unique()} +&=%2F#")
    callback = await alice.robot.approve(flow.page_url(await flow.push()))
    ctx.expect("state", callback.get("state"), equals=flow.state, on=callback.reply)
    if code := callback.url.query.get("code"):
        reply = await flow.redeem(code, client_assertion="", client_assertion_type="")
        ctx.expect_ok("empty-parameters", reply)


@check(
    "oauth.grant.consent",
    tier=3,
    mode="mutate",
    authority="spec",
    rationale="Only the account's owner may let an app in, and a refusal has to reach the app.",
    expectations=[
        must("denied", "Denying gives access_denied and no code.", cites="OAUTH-83"),
        *_REDIRECT,
        must("password", "A wrong password leads to no tokens.", cites="OAUTH-83"),
        must("hint-accepted", "A handle or DID is taken as login_hint.", cites="OAUTH-92"),
        should("hint-binds", "Only the hinted account can approve.", cites="OAUTH-84"),
    ],
)
async def consent(ctx: Context) -> None:
    """The user decides, and only the right user."""
    alice = await driven_user(ctx)
    account, server = alice.account, alice.apps.provider

    async def denied() -> None:
        flow = alice.apps.flow()
        # A decision can renew the cookies, which the shared browser's other flows depend on.
        callback = await robot_for(ctx, server, account).deny(flow.page_url(await flow.push()))
        outcome = "a code" if callback.get("code") else callback.get("error")
        ctx.expect("denied", outcome, equals="access_denied", on=callback.reply)
        _expect_redirect(ctx, flow, callback)

    async def wrong_password() -> None:
        if not account.created:
            ctx.unevaluated("password", "a wrong password could lock a supplied account")
            return
        robot = robot_for(ctx, server, account, password=unique())
        expect_no_grant(ctx, "password", await attempt(alice.apps.flow(), robot.approve))

    async def hinted(hint: str) -> None:
        ctx.expect_ok("hint-accepted", await alice.apps.flow().push(login_hint=hint), note=hint)

    async def hinted_at_another() -> None:
        with ctx.attempt("hint-binds"):
            hint = (await ctx.use(stranger)).did
            expect_no_grant(
                ctx, "hint-binds", await alice.attempt(alice.apps.flow(), login_hint=hint)
            )

    await ctx.gather(
        denied(), wrong_password(), hinted(account.handle), hinted(account.did), hinted_at_another()
    )


@check(
    "oauth.grant.code-misuse",
    tier=3,
    mode="mutate",
    authority="spec",
    rationale="A code passes through the browser, so a thief must be unable to use it.",
    expectations=[
        must("verifier", "A wrong verifier gets invalid_grant.", cites="OAUTH-42"),
        must("no-verifier", "A code is refused without its verifier.", cites="OAUTH-42"),
        must("implied-plain", "No challenge method means plain: refused.", cites="OAUTH-38"),
        must("reused-challenge", "A challenge starts one session only.", cites="OAUTH-39"),
        must("other-key", "A code is refused with another DPoP key.", cites="OAUTH-50"),
        must("announced-key", "So it is when dpop_jkt named the key.", cites="OAUTH-50"),
        must("no-proof", "A code is refused without a DPoP proof.", cites="OAUTH-66"),
        must("other-client", "A code is refused for another client.", cites="OAUTH-61"),
        should("other-redirect", "So it is with another redirect_uri.", cites="OAUTH-93"),
    ],
)
async def code_misuse(ctx: Context) -> None:
    """A code works only for the client that asked for it."""
    alice = await driven_user(ctx)
    control = alice.first.tokens

    # Each case has a code of its own, as a refusal may spend it.
    async def refused(id: str, flow: Flow, thief: Flow, **fields: str | None) -> None:
        reply = await thief.redeem(await alice.code(flow), **fields)
        error = "invalid_grant" if id == "verifier" else None
        ctx.expect_refused(id, reply, control=control, error=error)

    async def with_fields(id: str, **fields: str | None) -> None:
        flow = alice.apps.flow()
        await refused(id, flow, flow, **fields)

    async def with_changes(id: str, **changes: object) -> None:
        flow = alice.apps.flow()
        await refused(id, flow, flow.but(**changes))

    async def challenge_as_verifier() -> None:
        flow = alice.apps.flow()
        await refused("verifier", flow, flow, code_verifier=flow.parameters["code_challenge"])

    async def implied_plain() -> None:
        flow = alice.apps.flow()
        tried = await alice.attempt(flow, code_challenge=flow.verifier, code_challenge_method=None)
        expect_no_grant(ctx, "implied-plain", tried)

    async def reused_challenge() -> None:
        flow = alice.first.flow.but(state=unique(), key=Key())
        expect_no_grant(ctx, "reused-challenge", await alice.attempt(flow))

    async def announced_key() -> None:
        flow = alice.apps.flow()
        pushed = await flow.but(proof=withheld).push(dpop_jkt=Key().thumbprint)
        expect_no_grant(ctx, "announced-key", await alice.attempt(flow, url=flow.page_url(pushed)))

    await ctx.gather(
        with_fields("verifier", code_verifier=unique()),
        challenge_as_verifier(),
        with_fields("no-verifier", code_verifier=None),
        implied_plain(),
        reused_challenge(),
        with_changes("other-key", key=Key()),
        announced_key(),
        with_changes("no-proof", proof=withheld),
        with_fields("other-client", client_id=alice.apps.flow().client.id),
        with_fields("other-redirect", redirect_uri=alice.apps.flow().client.redirect_uri),
    )


@check(
    "oauth.grant.code-replay",
    tier=3,
    mode="mutate",
    authority="spec",
    rationale="A code that arrives twice was stolen, and either holder may be the thief.",
    expectations=[
        should("once", "A code cannot be exchanged twice.", cites="OAUTH-40"),
        should("revokes", "Trying to ends the session that it began.", cites="OAUTH-41"),
    ],
)
async def code_replay(ctx: Context) -> None:
    """A code works once."""
    alice = await driven_user(ctx)
    # In a browser of its own, which the server may rightly sign out.
    robot = robot_for(ctx, alice.apps.provider, alice.account)
    ctx.defer(robot.sign_out)
    tried = await attempt(alice.apps.flow(), robot.approve)
    grant = alice.granted(tried)
    again = await tried.flow.redeem(tried.code)
    ctx.expect_refused("once", again, control=tried.tokens)
    control = await (await alice.grant()).refresh()
    ctx.expect_refused("revokes", await grant.refresh(), control=control)


@check(
    "oauth.grant.scope-limits",
    tier=3,
    mode="mutate",
    authority="spec",
    rationale="An app's declared scopes are the most that it can ever be given.",
    expectations=[
        must("undeclared", "A scope that it does not declare is not granted.", cites="OAUTH-33"),
        must("unrequested", "Nor is one that it did not ask for.", cites="OAUTH-94"),
        must("no-atproto", "Without the atproto scope, nothing is allowed.", cites="OAUTH-34"),
    ],
)
async def scope_limits(ctx: Context) -> None:
    """A grant is no wider than the client declared and requested."""
    alice = await driven_user(ctx)
    alice.granted(alice.first).need_scope("transition:generic")

    async def not_granted(id: str, declared: str, requested: str) -> None:
        flow = alice.apps.flow(declared)
        tried = await alice.attempt(flow.but(client=replace(flow.client, scope=requested)))
        scopes = alice.granted(tried).scopes if tried.granted else []
        ctx.expect(id, scopes, lacks="transition:generic", on=tried.last)

    async def no_atproto() -> None:
        tried = await alice.attempt(alice.apps.flow(GENERIC), scope="transition:generic")
        # A server may add the scope, and then has to say so.
        if not tried.granted or "atproto" in str(tried.tokens.get("scope")).split():
            ctx.judge("no-atproto", True, expected="", actual="")
            return
        control = await alice.granted(alice.first).app().xrpc.query(GET_SESSION)
        reply = await alice.granted(tried).app().xrpc.query(GET_SESSION)
        ctx.expect_refused("no-atproto", reply, control=control)

    await ctx.gather(
        not_granted("undeclared", "atproto", GENERIC),
        not_granted("unrequested", GENERIC, "atproto"),
        no_atproto(),
    )
