"""What only time can show. Nothing announces an expiry, so these checks have to sleep."""

import asyncio
import time
from contextlib import suppress

from atcontract.handwritten.kit.oauth import automated_user, first_user, oauth_check, sign_in
from atcontract.handwritten.kit.oauth_clients import public_clients
from atcontract.handwritten.kit.oauth_flows import expect_no_grant
from atcontract.handwritten.kit.waiting import need_time
from atcontract.runner.dsl import Context, Exchange, Needs, Skip, must, should

from ._rejection import REJECTION, expect_rejection

_NONCE_LIFETIME = 5 * 60
_CODE_LIFETIME = 10 * 60
# For rounding, and for clocks that differ a little.
_MARGIN = 2


async def _outlive(ctx: Context, reply: Exchange) -> None:
    lifetime = max(reply.need(int, "expires_in"), 0)
    # This answer may name a far longer one than the first did.
    need_time(ctx, lifetime)
    await asyncio.sleep(reply.received_at + lifetime + _MARGIN - time.time())


@oauth_check(
    "oauth.expiry.request-uri",
    rationale="A request_uri stays in the browser's history, so it must not work for ever.",
    expectations=[must("refused", "An expired request_uri is refused.", cites="OAUTH-47")],
)
async def request_uri(ctx: Context) -> None:
    """A pushed request ends when the server said that it would."""
    clients, control = await public_clients(ctx)
    need_time(ctx, control.need(int, "expires_in"))
    # Signing in afterwards would give a server that is late time to catch up.
    await ctx.use(first_user)
    pushed = await (flow := clients.flow()).push()
    await _outlive(ctx, pushed)
    alice = await automated_user(ctx)
    expect_no_grant(ctx, "refused", await alice.attempt(flow, url=flow.page_url(pushed)))


@oauth_check(
    "oauth.expiry.code",
    rationale="A code stays in the browser's history and in the logs of the app's server.",
    expectations=[
        should("refused", "A code is refused after ten minutes.", cites="OAUTH-115"),
        should("invalid-grant", "An expired code is invalid_grant.", cites="OAUTH-52"),
    ],
    requires=Needs(options=["allow_slow"]),
)
async def code(ctx: Context) -> None:
    """An authorization code that is not used expires."""
    alice, (_, pushed) = await ctx.use(first_user), await public_clients(ctx)
    async with ctx.pause_writes(alice.account.did):
        approved = [await alice.attempt(redeem=False) for _ in range(2)]
    issued = time.monotonic()
    # Many servers give a code the lifetime of a pushed request, which saves the longer wait.
    waits = min(pushed.need(int, "expires_in"), _CODE_LIFETIME), _CODE_LIFETIME
    for tried, wait in zip(approved, waits, strict=True):
        unused = tried.code
        need_time(ctx, wait)
        await asyncio.sleep(issued + wait + _MARGIN - time.monotonic())
        if not (reply := await tried.flow.redeem(unused)).ok:
            break
    if ctx.expect_refused("refused", reply, control=alice.first.tokens):
        ctx.expect("invalid-grant", reply.error, equals="invalid_grant")


@oauth_check(
    "oauth.expiry.access-token",
    rationale="Every session that outlasts one access token goes through this.",
    expectations=[
        should("expires", "An access token ends when expires_in says.", cites="OAUTH-95"),
        *REJECTION,
        should("refreshable", "A refresh token outlives its access token.", cites="OAUTH-59"),
    ],
)
async def access_token(ctx: Context) -> None:
    """An access token expires, and its session goes on."""
    alice = await ctx.use(first_user)
    need_time(ctx, alice.first.tokens.need(int, "expires_in"))
    # The shared account gets so many sessions that a server may drop this one.
    with suppress(Skip):
        alice = await sign_in(ctx, await ctx.new_account())
    # The account is not held during the wait, which would stall every other check.
    async with ctx.pause_writes(alice.account.did):
        grant = await alice.grant()
        (await grant.refresh()).require()
        control = await grant.get_session()
    await _outlive(ctx, grant.reply)
    await ctx.enter(ctx.pause_writes(alice.account.did))
    reply = await grant.get_session(token=grant.access_token)
    if ctx.expect_refused("expires", reply, control=control):
        expect_rejection(ctx, reply, "an expired token")
    ctx.expect_ok("refreshable", await grant.refresh())


@oauth_check(
    "oauth.expiry.nonce",
    rationale="A nonce limits how long a captured proof lasts, but must not fail calls in flight.",
    expectations=[
        must("rotates", "The DPoP nonce changes within five minutes.", cites="OAUTH-69"),
        should("overlaps", "A nonce that was just replaced is still taken.", cites="OAUTH-70"),
        should(
            "expires", "A nonce is refused five minutes after it was replaced.", cites="OAUTH-107"
        ),
        should("idle", "A nonce expires on a server that gets no requests.", cites="OAUTH-107"),
    ],
)
async def nonce(ctx: Context) -> None:
    """The authorization server replaces its DPoP nonce, with an overlap that ends."""
    need_time(ctx, _NONCE_LIFETIME)
    clients, _ = await public_clients(ctx)
    flow = clients.flow()

    async def current() -> str:
        if found := (await flow.with_nonce(None).push()).headers.get("DPoP-Nonce"):
            return found
        raise Skip("the server hands out no nonce")

    first = latest = await current()
    started = time.monotonic()
    while latest == first and (waited := time.monotonic() - started) < _NONCE_LIFETIME + _MARGIN:
        await asyncio.sleep(min(0.5 + waited, 5))
        latest = await current()
    if not ctx.expect("rotates", latest, differs_from=first):
        return
    ctx.expect_ok("overlaps", reply := await flow.again().with_nonce(first).push())
    need_time(ctx, 2 * _NONCE_LIFETIME)
    replaced = time.monotonic()
    while reply.ok and (waited := time.monotonic() - replaced) < _NONCE_LIFETIME + _MARGIN:
        await asyncio.sleep(min(0.5 + waited, 15))
        reply = await flow.again().with_nonce(first).push()
    if not ctx.expect_refused("expires", reply, control=await clients.flow().push()):
        return

    # A server may move its nonces on only when it is called. The lifetime just seen is tried
    # first, but only the longest that is allowed can show a fault.
    with ctx.attempt("idle"):
        for silence in (1.5 * (time.monotonic() - started), 2 * _NONCE_LIFETIME):
            need_time(ctx, round(time.monotonic() - started + silence))
            unused = await current()
            await asyncio.sleep(silence + _MARGIN)
            if not (reply := await flow.again().with_nonce(unused).push()).ok:
                break
        ctx.expect_refused("idle", reply, control=await clients.flow().push())
