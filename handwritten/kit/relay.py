"""The relay, and what it calls the target."""

from yarl import URL

from atcontract.client.endpoints import GET_HOST_STATUS
from atcontract.client.xrpc import Xrpc
from atcontract.runner.dsl import Context, Exchange, Needs

NEEDS_RELAY = Needs(options=["upstream"])
NO_CURSOR = "the relay has stored no cursor for this host yet"


def relay_of(ctx: Context) -> Xrpc:
    return ctx.server_at(ctx.settings.upstream or "")


def hostname_of(ctx: Context) -> str:
    """With its port, if that is not the scheme's own."""
    return URL(ctx.origin).host_port_subcomponent or ""


async def host_status(ctx: Context) -> Exchange:
    return await relay_of(ctx).query(GET_HOST_STATUS, {"hostname": hostname_of(ctx)})


def crawl_request(ctx: Context) -> str:
    """The command that asks the relay to connect. A run never sends it itself."""
    url = relay_of(ctx).url("/xrpc/com.atproto.sync.requestCrawl")
    return f"""curl {url} --json '{{"hostname":"{hostname_of(ctx)}"}}'"""
