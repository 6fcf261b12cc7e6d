"""Fetching the two documents from which an OAuth client learns how to sign in."""

from dataclasses import dataclass

from yarl import URL

from atcontract.runner.dsl import BrokenPrerequisite, Context, Exchange, fixture

RESOURCE_PATH = "/.well-known/oauth-protected-resource"
SERVER_PATH = "/.well-known/oauth-authorization-server"


@dataclass(frozen=True)
class AuthorizationServer:
    """The server that the PDS names, and the answer that should hold its metadata."""

    origin: str
    reply: Exchange


@fixture()
async def resource_metadata(ctx: Context) -> Exchange:
    return await ctx.fetch("GET", RESOURCE_PATH)


@fixture()
async def authorization_server(ctx: Context) -> AuthorizationServer:
    named = (await ctx.use(resource_metadata)).need(str, "authorization_servers", 0)
    url = web_url(named)
    if url is None:
        raise BrokenPrerequisite(
            "needs the resource metadata to name an authorization server by URL"
        )
    origin = str(url.origin())
    return AuthorizationServer(origin, await ctx.fetch("GET", origin + SERVER_PATH))


def web_url(value: object) -> URL | None:
    try:
        url = URL(value) if isinstance(value, str) else URL()
        return url if url.scheme in ("http", "https") and url.host and url.port else None
    except (ValueError, IndexError):
        return None
