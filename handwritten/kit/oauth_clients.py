"""The authorization server, and the kinds of client that it takes."""

from dataclasses import dataclass
from typing import Any

from atcontract.client.hosting import Site
from atcontract.client.oauth.clients import Client, fresh_name, localhost_client, metadata
from atcontract.client.oauth.flow import Flow, Provider, asks_for_nonce
from atcontract.client.oauth.jose import Key
from atcontract.handwritten.kit.did_web import ok_through_site
from atcontract.handwritten.kit.fixtures import site
from atcontract.handwritten.kit.oauth_metadata import authorization_server, resource_metadata
from atcontract.runner.dsl import (
    BrokenPrerequisite,
    Context,
    Exchange,
    NeedsOption,
    Skip,
    fixture,
)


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
    """How far the server's clock is ahead, so that a wrong clock here causes no finding.

    Date is rounded down, and may be as old as the answer's trip or its time in a cache.
    """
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
        """Push as a valid client, a new one each try: a server may remember a failed fetch."""
        return await ok_through_site(lambda: self.flow(**details).push())


PublicClients = LocalhostClients | HostedClients


@fixture()
async def hosted_clients(ctx: Context) -> HostedClients:
    return HostedClients(await ctx.use(provider), await ctx.use(site))


def switch_to_plain_urls(ctx: Context, server: Provider, reply: Exchange) -> bool:
    """Switch once, if a development server without its TLS refused a valid proof. Says if so."""
    if server.sees_plain_urls or ctx.own_origin == ctx.origin:
        return False
    server.sees_plain_urls = reply.error == "invalid_dpop_proof"
    return server.sees_plain_urls


@fixture()
async def first_push(ctx: Context) -> tuple[PublicClients, Exchange]:
    """A valid push, by a localhost client or else a hosted one, and its answer."""
    clients = LocalhostClients(await ctx.use(provider))
    reply = await clients.flow().push()
    if switch_to_plain_urls(ctx, clients.provider, reply):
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
