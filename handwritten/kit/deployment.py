"""How the target is deployed: its names, its handle domains, and who signs its users in."""

from yarl import URL

from atcontract.client.endpoints import DESCRIBE_SERVER
from atcontract.client.errors import Forbidden, Refused, TlsFailed, Unresolved
from atcontract.client.network import is_loopback
from atcontract.handwritten.kit.oauth_metadata import resource_metadata, web_url
from atcontract.protocol.syntax import is_handle
from atcontract.runner.dsl import Context

_PRIVATE_ENDINGS = (".test", ".localhost", ".local", ".internal")


def is_development(ctx: Context) -> bool:
    """Whether the target has an address that the rest of the network could not use."""
    url = URL(ctx.origin)
    host = url.raw_host or ""
    return url.scheme == "http" or not is_handle(host) or host.endswith(_PRIVATE_ENDINGS)


def hands_out(ctx: Context, handle: str) -> bool:
    """Whether the handle is under a domain that the server hands out."""
    domains = ctx.description.get("availableUserDomains")
    listed = domains if isinstance(domains, list) else []
    return any(f".{handle}".endswith(f".{str(each).strip('.').lower()}") for each in listed)


async def behind_entryway(ctx: Context) -> bool:
    """Whether another server signs the users in. That one keeps their handles too."""
    metadata = await ctx.use(resource_metadata)
    named = web_url(metadata.get("authorization_servers", 0))
    own = web_url(metadata.get("resource"))
    return bool(named and own and named.origin() != own.origin())


async def calls_itself(ctx: Context, origin: URL) -> bool:
    """Whether the server gives this host as its own, in its DID or its OAuth metadata."""
    own = web_url((await ctx.use(resource_metadata)).get("resource"))
    in_did = str(ctx.description.get("did")).partition("%")[0].removeprefix("did:web:")
    return origin.raw_host in (in_did, own and own.raw_host)


async def why_not_target(ctx: Context, origin: URL) -> str | None:
    """None if a client that is sent to `origin` reaches the target."""
    target, host = URL(ctx.origin), origin.raw_host or ""
    if (origin.scheme, host, origin.port) == (target.scheme, target.raw_host, target.port):
        return None
    own_name = await calls_itself(ctx, origin)
    # Such a target is reached from behind its reverse proxy, or before its name is in DNS.
    if is_development(ctx) and (own_name or all(map(is_loopback, (host, target.raw_host or "")))):
        return None
    if not own_name or origin.scheme != "https":
        return "another address"
    try:
        there = await ctx.server_at(str(origin)).query(DESCRIBE_SERVER, audited=False)
    except Forbidden:
        return "an address that is not public"
    except (Unresolved, Refused, TlsFailed) as problem:
        return f"where nothing answers: {problem}"
    return None if there.get("did") == ctx.description.get("did") else "where another site answers"
