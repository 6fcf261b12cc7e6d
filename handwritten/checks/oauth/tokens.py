"""Renewing and ending a session."""

from atcontract.client.oauth.jose import Key, unique, withheld
from atcontract.handwritten.kit.oauth import GENERIC, automated_user, oauth_check, sign_in, user
from atcontract.handwritten.kit.oauth_clients import public_clients
from atcontract.handwritten.kit.oauth_flows import restarting
from atcontract.runner.dsl import Context, Exchange, Needs, divergence, must, should

from ._token_response import TOKEN_RESPONSE, expect_token_response

# Just past the limit that one server has.
_MANY_SESSIONS = 105


@oauth_check(
    "oauth.token.refresh",
    rationale="Access tokens are short-lived, so every lasting session depends on this.",
    expectations=[
        must("renewed", "A refresh token, and its successor, get new tokens.", cites="OAUTH-59"),
        *TOKEN_RESPONSE,
        must("usable", "A refreshed access token acts as the same account.", cites="OAUTH-59"),
        should("same-scope", "A refresh keeps the scope as it was granted.", cites="OAUTH-94"),
        should("rotated", "Each refresh gives another refresh token.", cites="OAUTH-60"),
    ],
)
async def refresh(ctx: Context) -> None:
    """A session can be renewed, again and again."""
    grant = await (await user(ctx)).session(ctx)
    before = await grant.get_session()
    scopes, subject = set(grant.scopes), grant.reply.get("sub")
    for note in ("the first refresh", "the second refresh"):
        spent = grant.refresh_token
        ctx.expect_ok("renewed", reply := await grant.refresh(), note=note)
        expect_token_response(ctx, reply.require(), "access_token")
        ctx.expect("same-scope", set(grant.scopes), equals=scopes, on=reply)
        ctx.expect("rotated", grant.refresh_token, differs_from=spent, on=reply)
        if subject:
            ctx.expect("usable", reply.get("sub"), one_of=(subject, None), on=reply, note="sub")
    before.require()
    if ctx.expect_ok("usable", after := await grant.get_session()):
        ctx.expect("usable", after.get("did"), equals=before.get("did"))


@oauth_check(
    "oauth.token.refresh-misuse",
    rationale="A refresh token lasts for weeks, so a stolen one must be useless.",
    expectations=[
        should("reused", "A superseded refresh token is refused.", cites="OAUTH-60"),
        # RFC 9700 asks this only of servers that do not bind their tokens to a key.
        divergence(
            "reuse-ends",
            "Using a superseded refresh token ends its session.",
            cites="reference:refresh-reuse",
        ),
        divergence(
            "others-remain",
            "Misusing one session leaves another working.",
            cites="reference:refresh-reuse",
        ),
        must("other-client", "A refresh token is refused for another client.", cites="OAUTH-61"),
        must("other-key", "A refresh token is refused with another DPoP key.", cites="OAUTH-77"),
        must("no-proof", "A refresh token is refused without a DPoP proof.", cites="OAUTH-66"),
        must("access-token", "An access token does not work as a refresh token.", cites="OAUTH-96"),
        must("wider-scope", "Refreshing cannot add a scope.", cites="OAUTH-94"),
    ],
)
async def refresh_misuse(ctx: Context) -> None:
    """A refresh token works only for its own client, key and scope."""
    alice = await automated_user(ctx)
    bystander, rotating = await alice.grant(), await alice.grant()
    spent = rotating.refresh_token
    control = (await rotating.refresh()).require()

    # Each case has a session of its own, as a refusal may end it.
    async def changed(id: str, **changes: object) -> None:
        grant = await alice.grant()
        ctx.expect_refused(id, await grant.refresh(grant.flow.but(**changes)), control=control)

    await ctx.gather(
        restarting(lambda: changed("other-client", client=alice.flow().client)),
        restarting(lambda: changed("other-key", key=Key())),
        restarting(lambda: changed("no-proof", proof=withheld)),
    )
    grant = await alice.grant()
    ctx.expect_refused(
        "access-token", await grant.flow.refresh(grant.access_token), control=control
    )
    with ctx.attempt("wider-scope"):
        grant = await alice.grant("transition:generic", scope="atproto")
        reply = await grant.refresh(scope=GENERIC)
        ctx.expect("wider-scope", str(reply.get("scope")).split(), lacks="transition:generic")
    # Using its successor ends any grace that a server gives to a lost response.
    (await rotating.refresh()).require()
    ctx.expect_refused("reused", await rotating.flow.refresh(spent), control=control)
    if not ctx.has_broken("reused"):
        ctx.expect_refused("reuse-ends", await rotating.refresh(), control=control)
    ctx.expect_ok("others-remain", await bystander.refresh())


@oauth_check(
    "oauth.token.revocation",
    rationale="Signing out of an app has to end its access.",
    expectations=[
        must("accepted", "A client can revoke its refresh token.", cites="OAUTH-82"),
        must("refresh-ends", "A revoked refresh token stops working.", cites="OAUTH-82"),
        should("invalid-grant", "A revoked refresh token is invalid_grant.", cites="OAUTH-52"),
        should("other-client", "One client cannot revoke another's token.", cites="OAUTH-113"),
        should("repeated", "Revoking a token that has ended succeeds.", cites="OAUTH-114"),
        divergence(
            "others-remain",
            "Revoking one session leaves the others working.",
            cites="reference:revocation",
        ),
        should(
            "access-ends", "An access token of over 15 minutes can be revoked.", cites="OAUTH-63"
        ),
    ],
)
async def revocation(ctx: Context) -> None:
    """A revoked token stops working."""
    alice = await automated_user(ctx)
    alice.clients.provider.endpoint("revocation")
    ended, other = await alice.grant(), await alice.session(ctx)
    (await ended.refresh()).require()
    await alice.flow().revoke(ended.refresh_token)
    if not ctx.expect_ok("other-client", control := await ended.refresh()):
        control = (await (ended := await alice.grant()).refresh()).require()
    ctx.expect_ok("accepted", revoked := await ended.flow.revoke(ended.refresh_token))
    revoked.require()
    if ctx.expect_refused("refresh-ends", refusal := await ended.refresh(), control=control):
        ctx.expect("invalid-grant", refusal.error, equals="invalid_grant")
    ctx.expect_ok("repeated", await ended.flow.revoke(ended.refresh_token))
    ctx.expect_ok("others-remain", await other.refresh())
    lifetime = other.reply.get("expires_in")
    if type(lifetime) is not int:
        ctx.unevaluated("access-ends", "the server does not say how long its tokens last")
    elif lifetime <= 15 * 60:
        ctx.holds("access-ends")
    else:
        control = await other.get_session()
        await other.flow.revoke(other.access_token)
        reply = await other.get_session()
        ctx.expect_refused("access-ends", reply, control=control, note=f"it lasts {lifetime} s")


@oauth_check(
    "oauth.token.many-sessions",
    rationale="A server that caps an account's sessions must not lock out whoever signs in next.",
    expectations=[must("newest", "The newest of many sessions can be renewed.", cites="OAUTH-59")],
    requires=Needs(options=["allow_load"]),
)
async def many_sessions(ctx: Context) -> None:
    """An account with over a hundred sessions can still begin one that lasts."""
    await automated_user(ctx)
    alice = await sign_in(ctx, await ctx.new_account())
    (await alice.granted(alice.first).refresh()).require()
    for _ in range(_MANY_SESSIONS):
        newest = await alice.grant()
    # A server may drop sessions in the background, which the first renewal can outrun.
    for _ in range(2):
        ctx.expect_ok("newest", await newest.refresh())


def _audit_crashes(ctx: Context, exchange: Exchange) -> None:
    """The other checks take any refusal of their misuses, so a crash on one would pass."""
    request = exchange.request
    if request.method == "POST" and not request.nsid and b"client_id=" in (request.body or b""):
        # Status 0 is a connection that the server ended on every try.
        held, expected = exchange.status not in (0, 500), "tokens or a refusal"
        ctx.judge("no-crash", held, expected=expected, actual=exchange.summary, on=exchange)


@oauth_check(
    "oauth.token.errors",
    rationale="A client ends a session on invalid_grant, and retries on anything it cannot read.",
    expectations=[
        must("refused", "An invented code, token or grant type is refused.", cites="OAUTH-96"),
        must(
            "status",
            "A refused token request gets 400, or 401 for invalid_client.",
            cites="OAUTH-52",
        ),
        must(
            "error-code", "A refused token request gets JSON with an error code.", cites="OAUTH-52"
        ),
        should("invalid-grant", "An unknown code or token is invalid_grant.", cites="OAUTH-52"),
        should("no-crash", "No OAuth request of the run is answered with 500.", cites="OAUTH-52"),
    ],
    audit=_audit_crashes,
)
async def errors(ctx: Context) -> None:
    """The token endpoint refuses in the form that OAuth defines."""
    clients, _ = await public_clients(ctx)
    flow = clients.flow()
    replies: dict[str, Exchange] = {
        "an unknown code": await flow.redeem(unique()),
        "an unknown refresh token": await flow.refresh(unique()),
        "client_credentials": await flow.token(grant_type="client_credentials"),
        "no grant type": await flow.token(),
    }
    # Only for the audit: servers refuse a missing proof with 400 or with 401.
    unproven = await flow.but(proof=withheld).refresh(unique())
    # The audit itself does not see an authorization server on another origin.
    for reply in (*replies.values(), unproven):
        if reply.request.origin != ctx.origin:
            _audit_crashes(ctx, reply)
    control = None
    with ctx.attempt("refused"):
        control = (await user(ctx)).first.tokens
    for case, reply in replies.items():
        ctx.expect_refused("refused", reply, control=control, note=case)
        if reply.ok:
            continue
        statuses = (400, 401) if reply.error == "invalid_client" else (400,)
        ctx.expect("status", reply.status, one_of=statuses, on=reply, note=case)
        named = ctx.expect("error-code", reply.error, differs_from=None, on=reply, note=case)
        if named and "unknown" in case:
            ctx.expect("invalid-grant", reply.error, equals="invalid_grant", on=reply, note=case)
