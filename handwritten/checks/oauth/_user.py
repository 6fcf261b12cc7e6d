"""What the OAuth and permission checks share: a client that the server takes, and a user."""

import asyncio
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from atcontract.client.exchange import origin_of
from atcontract.client.oauth.browser import Browser, Callback, Declined
from atcontract.client.oauth.clients import fresh_name, localhost_client, published, site_client
from atcontract.client.oauth.drivers.driver import Login
from atcontract.client.oauth.flow import Flow, Provider
from atcontract.client.oauth.grant import Grant, known_by_token
from atcontract.client.oauth.person import Approve, Robot, real_browser
from atcontract.handwritten.checks.discovery.metadata import authorization_server, resource_metadata
from atcontract.handwritten.kit.fixtures import site
from atcontract.runner.dsl import Account, Context, Exchange, Skip, fixture

if TYPE_CHECKING:
    from atcontract.client.hosting import Site

GENERIC = "atproto transition:generic"
_ONE_APPROVAL = "needs a sign-in driver, as --interactive asks for one approval only"


@fixture()
async def provider(ctx: Context) -> Provider:
    found = await ctx.use(authorization_server)
    own_name = str((await ctx.use(resource_metadata)).get("resource")).rstrip("/")
    if ctx.loopback and own_name != ctx.origin:
        raise Skip(f"DPoP proofs name the server, so check it as {own_name}, as it calls itself")
    issuer = str(found.document.get("issuer", found.origin))
    return Provider(ctx.xrpc, issuer, found.document, _clock_offset(found.reply))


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
class Apps:
    """Makes public clients of the kind that this server takes."""

    provider: Provider
    # None for localhost clients.
    site: "Site | None"

    def flow(self, scope: str = "atproto", *, redirect_query: str = "") -> Flow:
        if self.site is None:
            back = f"http://127.0.0.1/{fresh_name()}{redirect_query}"
            return Flow(self.provider, localhost_client(scope, back))
        client = site_client(self.site, scope)
        client = replace(client, redirect_uri=client.redirect_uri + redirect_query)
        return Flow(self.provider, published(self.site, client))


@fixture()
async def first_push(ctx: Context) -> tuple[Apps, Exchange]:
    """A valid push, by a localhost client or else a hosted one, and its answer."""
    made = Apps(await ctx.use(provider), None)
    reply = await made.flow().push()
    if not reply.ok and ctx.settings.fixture_url:
        hosted = Apps(made.provider, await ctx.use(site))
        if (second := await hosted.flow().push()).ok:
            return hosted, second
    return made, reply


async def apps(ctx: Context) -> tuple[Apps, Exchange]:
    """With a push that succeeded, which is the control for those that should not."""
    made, reply = await ctx.use(first_push)
    if not reply.ok:
        raise Skip(
            f"needs a client that the server takes, but a localhost client got {reply.summary}; "
            "to try a hosted one, give --fixture-url and --fixture-listen"
        )
    return made, reply


@dataclass
class Attempt:
    """How far a flow got."""

    flow: Flow
    # Why it ended before the token request, if it did.
    stopped: Skip | None = None
    callback: Callback | None = None
    code: str = field(default="", repr=False)
    last: Exchange | None = None

    @property
    def granted(self) -> bool:
        return not self.stopped and bool(self.last and self.last.ok)

    @property
    def tokens(self) -> Exchange:
        if self.stopped or not self.last:
            raise self.stopped or Skip("the flow made no token request")
        return self.last


async def attempt(flow: Flow, approve: Approve, url: str | None = None, **fields: Any) -> Attempt:
    """Push with these fields, or start at `url`, and go on for as long as the server does."""
    tried = Attempt(flow)
    if url is None:
        tried.last = pushed = await flow.push(**fields)
        if not pushed.ok:
            tried.stopped = Skip(f"the server refuses {flow.client.scope!r}: {pushed.summary}")
            return tried
        url = flow.page_url(pushed)
    try:
        tried.callback = callback = await approve(url)
    except Declined as declined:
        tried.stopped, tried.last = declined, declined.reply
        return tried
    if code := callback.get("code"):
        tried.code, tried.last = code, await flow.redeem(code)
    else:
        tried.stopped = Skip(f"needs a code, but the client was sent {callback.get('error')}")
        tried.last = callback.reply
    return tried


def expect_no_grant(ctx: Context, id: str, tried: Attempt) -> None:
    """Any step may refuse. The control is the user's first grant, which every check rests on."""
    ctx.judge(id, not tried.granted, expected="a refusal", actual="tokens", on=tried.last)


@dataclass
class User:
    apps: Apps
    account: Account
    first: Attempt
    # None when a person signed in by hand, who is asked only once.
    driven: Robot | None
    # Lax servers fail on concurrent writes to one repository, which is not the subject here.
    writing: asyncio.Lock = field(default_factory=asyncio.Lock)
    _only_grant: Grant | None = None
    _turn: asyncio.Lock = field(default_factory=asyncio.Lock)

    @property
    def robot(self) -> Robot:
        if self.driven is None:
            raise Skip(_ONE_APPROVAL)
        return self.driven

    async def code(self, flow: Flow) -> str:
        callback = await self.robot.approve(flow.page_url(await flow.push()))
        if code := callback.get("code"):
            return code
        raise Skip(f"needs a code, but the client was sent {callback.get('error')}")

    async def attempt(self, flow: Flow, **fields: Any) -> Attempt:
        return await attempt(flow, self.robot.approve, **fields)

    async def grant(self, *scopes: str) -> Grant:
        return self.granted(await self.attempt(self.apps.flow(" ".join(["atproto", *scopes]))))

    def granted(self, tried: Attempt) -> Grant:
        tried.tokens.need(str, "access_token")
        return Grant(tried.flow, self.account, tried.tokens)

    async def session(self, ctx: Context) -> Grant:
        """A grant like the first, for a check that leaves it working."""
        if self.driven:
            return self.granted(await self.attempt(self.apps.flow(self.first.flow.client.scope)))
        await ctx.enter(self._turn)
        self._only_grant = self._only_grant or self.granted(self.first)
        return self._only_grant


def robot_for(ctx: Context, server: Provider, account: Account, password: str = "") -> Robot:
    """A new browser."""
    origin = origin_of(server.endpoint("authorization"))
    named = ctx.settings.auth_server
    if origin not in (ctx.origin, named):
        raise Skip(f"a password goes to {origin} only if you name it with --auth-server")
    login = Login(account.did, account.handle, password or account.password)
    return Robot(Browser(ctx.xrpc, origin), login)


async def _sign_in(ctx: Context, account: Account) -> User:
    made, _ = await apps(ctx)
    robot = robot_for(ctx, made.provider, account)
    if not account.created:
        ctx.defer(robot.sign_out)
        ctx.defer(made.provider.revoke_all)
    flow = made.flow(GENERIC)
    # Transitional scopes are optional.
    if not (pushed := await flow.push()).ok:
        pushed = await (flow := made.flow()).push()
    return User(made, account, await attempt(flow, robot.approve, flow.page_url(pushed)), robot)


async def _sign_in_by_hand(ctx: Context) -> User:
    made, _ = await apps(ctx)
    if made.site:
        raise Skip("--interactive needs the server to take localhost clients")
    ctx.defer(made.provider.revoke_all)
    async with real_browser(ctx.secrets) as (redirect_uri, approve):
        first = await attempt(Flow(made.provider, localhost_client(GENERIC, redirect_uri)), approve)
    account = known_by_token(ctx.xrpc, first.tokens.need(str, "sub"), ctx.namespace)
    return User(made, account, first, None)


@fixture()
async def first_user(ctx: Context) -> User:
    """Signed in once, however that flow ended."""
    if ctx.settings.interactive:
        return await _sign_in_by_hand(ctx)
    await apps(ctx)
    try:
        account = await ctx.new_account()
    except Skip:
        async with ctx.lease() as (account,):
            return await _sign_in(ctx, account)
    return await _sign_in(ctx, account)


async def user(ctx: Context) -> User:
    """One whose first grant worked. If other checks use the account, they wait for this one."""
    found = await ctx.use(first_user)
    found.first.tokens.need(str, "access_token")
    await ctx.enter(ctx.pause_writes(found.account.did))
    return found


async def driven_user(ctx: Context) -> User:
    """For a check that needs grants of its own."""
    if ctx.settings.interactive:
        raise Skip(_ONE_APPROVAL)
    return await user(ctx)


async def new_user(ctx: Context) -> User:
    """One whose account no other check uses."""
    await driven_user(ctx)
    return await _sign_in(ctx, await ctx.new_account())


@fixture()
async def stranger(ctx: Context) -> Account:
    """An account that the user has no claim on."""
    return await ctx.new_account()
