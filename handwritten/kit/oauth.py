"""What the OAuth and permission checks share: a client that the server takes, and a user."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar

from atcontract.client.errors import Dropped, GatewayError
from atcontract.client.exchange import origin_of
from atcontract.client.hosting import Site
from atcontract.client.oauth.browser import Browser, Callback, Declined
from atcontract.client.oauth.clients import Client, fresh_name, localhost_client, metadata
from atcontract.client.oauth.drivers.driver import SignInDetails
from atcontract.client.oauth.flow import Flow, Provider, asks_for_nonce
from atcontract.client.oauth.grant import Grant, known_by_token
from atcontract.client.oauth.jose import Key
from atcontract.client.oauth.person import Approve, ScriptedUser, real_browser
from atcontract.handwritten.kit.accounts import need_disposable, only_to_sign_in
from atcontract.handwritten.kit.did_web import ok_through_site
from atcontract.handwritten.kit.fixtures import site
from atcontract.handwritten.kit.oauth_metadata import authorization_server, resource_metadata
from atcontract.runner.dsl import (
    Account,
    BrokenPrerequisite,
    Context,
    Exchange,
    Inconclusive,
    NeedsOption,
    Skip,
    check,
    fixture,
)

# Signing in makes a session, so even a check that writes no record needs the mode mutate.
oauth_check = partial(check, tier=3, mode="mutate")

T = TypeVar("T")
GENERIC = "atproto transition:generic"
_ONE_APPROVAL = "needs a sign-in driver, as --interactive asks for one approval only"


@fixture()
async def provider(ctx: Context) -> Provider:
    found = await ctx.use(authorization_server)
    own_name = str((await ctx.use(resource_metadata)).get("resource")).rstrip("/")
    if ctx.loopback and own_name != ctx.own_origin:
        raise Skip(f"DPoP proofs name the server, so check it as {own_name}, as it calls itself")
    document = found.reply.need(dict)
    issuer = str(document.get("issuer", found.origin))
    return Provider(ctx.server_at(ctx.own_origin), issuer, document, _clock_offset(found.reply))


def _clock_offset(reply: Exchange) -> float:
    """So that a wrong clock on this machine causes no finding. Date is rounded down, and may
    be as old as the answer's trip or its time in a cache."""
    if reply.date is None:
        return 0.0
    try:
        ahead = reply.date.timestamp() + int(reply.headers.get("Age", 0)) - reply.received_at
    except (ValueError, OverflowError):
        return 0.0
    return 0.0 if -2 - reply.seconds < ahead < 1 else ahead


@dataclass(frozen=True)
class LocalhostClients:
    """Makes development clients, which publish nothing."""

    provider: Provider

    def flow(self, scope: str = "atproto", *, redirect_query: str = "") -> Flow:
        back = f"http://127.0.0.1/{fresh_name()}{redirect_query}"
        return Flow(self.provider, localhost_client(scope, back))


@dataclass(frozen=True)
class HostedClients:
    """Makes clients whose metadata is on the run's site."""

    provider: Provider
    site: Site

    @property
    def scheme(self) -> str:
        """The custom scheme that a native client on the site may use."""
        return ".".join(reversed(self.site.host().split(".")))

    def flow(
        self,
        scope: str = "atproto",
        /,
        *,
        redirect_query: str = "",
        back: str = "",
        url: str = "",
        key: Key | None = None,
        **fields: Any,
    ) -> Flow:
        """`back` is the redirect URI, `url` the client_id, and `fields` change the metadata."""
        base = self.site.url(f"/{fresh_name()}")
        client = Client(url or f"{base}.json", back or f"{base}/back{redirect_query}", scope, key)
        self.site.publish(client.id, metadata(client, **fields))
        return Flow(self.provider, client)

    async def push(self, **details: Any) -> Exchange:
        """Of a valid client. Each try has a new one, as a server may remember a failed fetch."""
        return await ok_through_site(lambda: self.flow(**details).push())


PublicClients = LocalhostClients | HostedClients


@fixture()
async def hosted_clients(ctx: Context) -> HostedClients:
    return HostedClients(await ctx.use(provider), await ctx.use(site))


def _switch_to_plain_urls(ctx: Context, server: Provider, reply: Exchange) -> bool:
    """Once, if a development server that is reached without its TLS refused a valid proof."""
    if server.sees_plain_urls or ctx.own_origin == ctx.origin:
        return False
    server.sees_plain_urls = reply.error == "invalid_dpop_proof"
    return server.sees_plain_urls


@fixture()
async def first_push(ctx: Context) -> tuple[PublicClients, Exchange]:
    """A valid push, by a localhost client or else a hosted one, and its answer."""
    clients = LocalhostClients(await ctx.use(provider))
    reply = await clients.flow().push()
    if _switch_to_plain_urls(ctx, clients.provider, reply):
        reply = await clients.flow().push()
    if not reply.ok and ctx.settings.fixture_url:
        hosted = await ctx.use(hosted_clients)
        if (second := await hosted.push()).ok:
            return hosted, second
    return clients, reply


def may_refuse_the_client(reply: Exchange) -> bool:
    """Whether a valid push may have been refused for its kind of client, by server or firewall."""
    about_proof = "dpop" in reply.summary.lower() or asks_for_nonce(reply)
    return not about_proof and (reply.status == 403 or bool(reply.error and reply.status < 402))


async def public_clients(ctx: Context) -> tuple[PublicClients, Exchange]:
    """The kind of client that works, and a successful push as the control for refusals."""
    clients, reply = await ctx.use(first_push)
    if reply.ok:
        return clients, reply
    if ctx.settings.fixture_url or not may_refuse_the_client(reply):
        raise BrokenPrerequisite(f"the server takes no pushed request: it answered {reply.summary}")
    raise NeedsOption(
        f"needs a client that the server takes, but a localhost client got {reply.summary}; "
        "to try a hosted one, give --fixture-url and --fixture-listen"
    )


@dataclass
class FlowOutcome:
    """How far a flow got."""

    flow: Flow
    # Why it ended before the token request, if it did.
    stopped: Skip | None = None
    callback: Callback | None = None
    last: Exchange | None = None
    # The end of a valid flow by the same user.
    control: Exchange | None = None
    pushed: bool = True

    @property
    def granted(self) -> bool:
        return not self.stopped and bool(self.last and self.last.ok)

    @property
    def code(self) -> str:
        if not (self.callback and (code := self.callback.get("code"))):
            raise self.stopped or Skip("the flow led to no code")
        return code

    @property
    def tokens(self) -> Exchange:
        if self.stopped or not self.last:
            raise self.stopped or Skip("the flow made no token request")
        return self.last


async def restarting(steps: Callable[[], Awaitable[T]]) -> T:
    """Begin again when a gateway or the link loses one of the steps. The runner would repeat the
    whole check, and one that signs in a dozen times never gets through a bad link that way."""
    for _ in range(3):
        with suppress(GatewayError, Dropped):
            return await steps()
    return await steps()


async def attempt(
    flow: Flow, approve: Approve, url: str | None = None, *, redeem: bool = True, **fields: Any
) -> FlowOutcome:
    """Push with these fields, or start at `url`, and go on for as long as the server does."""
    if url is None:
        if not (pushed := await flow.push(**fields)).ok:
            refused = Skip(f"the server refuses {flow.client.scope!r}: {pushed.summary}")
            return FlowOutcome(flow, refused, last=pushed, pushed=False)
        url = flow.page_url(pushed)
    try:
        callback = await approve(url)
    except Declined as declined:
        return FlowOutcome(flow, declined, last=declined.reply)
    if not (code := callback.get("code")):
        stopped = BrokenPrerequisite(f"needs a code, but the client got {callback.get('error')}")
        return FlowOutcome(flow, stopped, callback, callback.reply)
    return FlowOutcome(flow, None, callback, await flow.redeem(code) if redeem else None)


def expect_grant(ctx: Context, id: str, tried: FlowOutcome, note: str | None = None) -> bool:
    on = tried.last
    return ctx.judge(id, tried.granted, expected="tokens", actual="a refusal", on=on, note=note)


def expect_no_grant(ctx: Context, id: str, tried: FlowOutcome) -> None:
    """Any step may refuse, but none may crash."""
    if tried.last and tried.last.status >= 500:
        ctx.expect_refused(id, tried.last, control=tried.control)
    else:
        ctx.judge(id, not tried.granted, expected="a refusal", actual="tokens", on=tried.last)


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
        """For further grants. Somebody's real account is given only the first."""
        if self.automated is None:
            raise NeedsOption(_ONE_APPROVAL)
        need_disposable(self.account)
        return self.automated

    def in_new_browser(self, ctx: Context, password: str = "") -> "OAuthUser":
        """For steps that can sign a browser out, or renew cookies that other flows depend on."""
        browser = new_browser(ctx, self.clients.provider, self.account, password)
        if not self.account.created:
            ctx.defer(browser.sign_out)
        return replace(self, automated=browser)

    def flow(self, *scopes: str) -> Flow:
        """Of a new client, which asks for atproto and these scopes."""
        return self.clients.flow(" ".join(["atproto", *scopes]))

    async def attempt(self, flow: Flow | None = None, **fields: Any) -> FlowOutcome:
        """Try this flow or, if a step is lost, another like it. The outcome says which."""
        flow = flow or self.flow()
        if "url" in fields:
            return await self.attempt_once(flow, **fields)
        return await restarting(lambda: self.attempt_once(flow.again(), **fields))

    async def attempt_once(self, flow: Flow, **fields: Any) -> FlowOutcome:
        """For a flow whose own state or verifier matters."""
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


def new_browser(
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
    browser = new_browser(ctx, clients.provider, account)
    if not account.created:
        ctx.defer(browser.sign_out)
        await ctx.use(_revoked_at_the_end)
    first = await restarting(lambda: attempt(clients.flow(scope), browser.approve))
    # Transitional scopes are optional.
    if scope == GENERIC and not first.pushed:
        first = await restarting(lambda: attempt(clients.flow(), browser.approve))
    if first.last and _switch_to_plain_urls(ctx, clients.provider, first.last):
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
    """For a check that needs grants of its own."""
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
