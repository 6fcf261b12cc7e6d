"""Users who sign in to apps, as the OAuth and permission checks share them."""

import asyncio
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from atcontract.client.exchange import origin_of
from atcontract.client.oauth.browser import Browser
from atcontract.client.oauth.clients import localhost_client
from atcontract.client.oauth.drivers.driver import SignInDetails
from atcontract.client.oauth.flow import Flow, Provider
from atcontract.client.oauth.grant import Grant, known_by_token
from atcontract.client.oauth.person import ScriptedUser, real_browser
from atcontract.handwritten.kit.accounts import need_disposable, only_to_sign_in
from atcontract.handwritten.kit.oauth_clients import (
    HostedClients,
    PublicClients,
    provider,
    public_clients,
    switch_to_plain_urls,
)
from atcontract.handwritten.kit.oauth_flows import FlowOutcome, attempt, restarting
from atcontract.runner.dsl import (
    Account,
    Context,
    Inconclusive,
    NeedsOption,
    Skip,
    check,
    fixture,
)

# Signing in makes a session, so even a check that writes no record needs the mode mutate.
oauth_check = partial(check, tier=3, mode="mutate")

GENERIC = "atproto transition:generic"
_ONE_APPROVAL = "needs a sign-in driver, as --interactive asks for one approval only"


@dataclass
class OAuthUser:
    """An account that signs in to apps, and the outcome of its first sign-in."""

    clients: PublicClients
    account: Account
    first: FlowOutcome
    # None with --interactive, which asks for one approval only.
    automated: ScriptedUser | None
    # Lax servers fail on concurrent writes to one repository, which is not the subject here.
    writing: asyncio.Lock = field(default_factory=asyncio.Lock)
    _only_grant: Grant | None = None
    _turn: asyncio.Lock = field(default_factory=asyncio.Lock)

    @property
    def browser(self) -> ScriptedUser:
        """What approves further grants. Somebody's real account is given only the first."""
        if self.automated is None:
            raise NeedsOption(_ONE_APPROVAL)
        need_disposable(self.account)
        return self.automated

    def in_new_browser(self, ctx: Context, password: str = "") -> "OAuthUser":
        """For steps that can sign a browser out, or renew cookies that other flows depend on."""
        browser = _new_browser(ctx, self.clients.provider, self.account, password)
        if not self.account.created:
            ctx.defer(browser.sign_out)
        return replace(self, automated=browser)

    def flow(self, *scopes: str) -> Flow:
        """The flow of a new client, which asks for atproto and these scopes."""
        return self.clients.flow(" ".join(["atproto", *scopes]))

    async def attempt(self, flow: Flow | None = None, **fields: Any) -> FlowOutcome:
        """Try this flow or, if a step is lost, another like it. The outcome says which."""
        flow = flow or self.flow()
        if "url" in fields:
            return await self.attempt_once(flow, **fields)
        return await restarting(lambda: self.attempt_once(flow.again(), **fields))

    async def attempt_once(self, flow: Flow, **fields: Any) -> FlowOutcome:
        """Try this very flow, for when its own state or verifier matters."""
        tried = await attempt(flow, self.browser.approve, **fields)
        if tried.last:
            tried.last.require_server()
        return replace(tried, control=self.first.last)

    async def grant(self, *scopes: str, flow: Flow | None = None, **fields: Any) -> Grant:
        return self.granted(await self.attempt(flow or self.flow(*scopes), **fields))

    def granted(self, tried: FlowOutcome) -> Grant:
        tried.tokens.need(str, "access_token")
        return Grant(tried.flow, self.account, tried.tokens)

    async def session(self, ctx: Context) -> Grant:
        """A grant like the first, for a check that leaves it working."""
        if self.account.disposable:
            return await self.grant(flow=self.clients.flow(self.first.flow.client.scope))
        await ctx.enter(self._turn)
        self._only_grant = self._only_grant or self.granted(self.first)
        if self.automated is None:
            purge_later(ctx, self._only_grant.app())
        return self._only_grant


def _new_browser(
    ctx: Context, server: Provider, account: Account, password: str = ""
) -> ScriptedUser:
    origin = origin_of(server.endpoint("authorization"))
    named = ctx.settings.auth_server
    if origin not in (ctx.origin, ctx.own_origin, named):
        raise NeedsOption(f"a password goes to {origin} only if you name it with --auth-server")
    login = SignInDetails(account.did, account.handle, password or account.password)
    return ScriptedUser(Browser(ctx.xrpc, origin), login)


@fixture()
async def _revoked_at_the_end(ctx: Context) -> None:
    """The sessions of an account that outlives the run are ended with the run."""
    ctx.defer((await ctx.use(provider)).revoke_all)


async def sign_in(ctx: Context, account: Account, scope: str = GENERIC) -> OAuthUser:
    """Sign this account in to an app. `first` says how that went."""
    if ctx.settings.interactive:
        raise NeedsOption(_ONE_APPROVAL)
    clients, _ = await public_clients(ctx)
    browser = _new_browser(ctx, clients.provider, account)
    if not account.created:
        ctx.defer(browser.sign_out)
        await ctx.use(_revoked_at_the_end)
    first = await restarting(lambda: attempt(clients.flow(scope), browser.approve))
    # Transitional scopes are optional.
    if scope == GENERIC and not first.pushed:
        first = await restarting(lambda: attempt(clients.flow(), browser.approve))
    if first.last and switch_to_plain_urls(ctx, clients.provider, first.last):
        return await sign_in(ctx, account, scope)
    return OAuthUser(clients, account, first, browser)


async def _sign_in_by_hand(ctx: Context) -> OAuthUser:
    clients, _ = await public_clients(ctx)
    if isinstance(clients, HostedClients):
        raise Skip("--interactive needs the server to take localhost clients")
    await ctx.use(_revoked_at_the_end)
    async with real_browser(ctx.secrets) as (redirect_uri, approve):
        flow = Flow(clients.provider, localhost_client(GENERIC, redirect_uri))
        first = await attempt(flow, approve)
    account = known_by_token(ctx.xrpc, first.tokens.need(str, "sub"), ctx.namespace)
    return OAuthUser(clients, account, first, None)


@fixture()
async def first_user(ctx: Context) -> OAuthUser:
    """The user that the checks share, whether or not the first sign-in worked."""
    if ctx.settings.interactive:
        return await _sign_in_by_hand(ctx)
    await public_clients(ctx)
    try:
        account = await ctx.new_account()
    except Skip:
        async with only_to_sign_in(ctx) as account:
            return await sign_in(ctx, account)
    return await sign_in(ctx, account)


async def user(ctx: Context) -> OAuthUser:
    """The shared user, if the first sign-in worked. Other writers to the account wait."""
    found = await ctx.use(first_user)
    found.first.tokens.need(str, "access_token")
    await ctx.enter(ctx.pause_writes(found.account.did))
    return found


async def automated_user(ctx: Context) -> OAuthUser:
    """The shared user, for a check that needs grants of its own."""
    if ctx.settings.interactive:
        raise NeedsOption(_ONE_APPROVAL)
    need_disposable((await ctx.use(first_user)).account)
    return await user(ctx)


async def new_user(ctx: Context, *, or_supplied: bool = False) -> OAuthUser:
    """A user whose account no other check uses or, with `or_supplied`, none uses meanwhile."""
    account = (await automated_user(ctx)).account
    try:
        account = await ctx.new_account()
    except Skip:
        if account.created or not or_supplied:
            raise
    return await sign_in(ctx, account)


def purge_later(ctx: Context, app: Account) -> None:
    """The run cleans the accounts that it has a password for. For any other, the token has to."""

    async def purge() -> None:
        with ctx.attempt():
            try:
                await app.purge(f"{ctx.namespace}.")
            except (Skip, Inconclusive) as problem:
                left = f"records under {ctx.namespace} may remain on {app.did}"
                raise Inconclusive(f"{left}: {problem}") from problem

    ctx.defer(purge)
