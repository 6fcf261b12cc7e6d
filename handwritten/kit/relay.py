"""The relay, and what it calls the target."""

from yarl import URL

from atcontract.client.xrpc import Xrpc
from atcontract.runner.dsl import Context, Needs

NEEDS_RELAY = Needs(options=["upstream"])
NO_CURSOR = "the relay has stored no cursor for this host yet"


def relay_of(ctx: Context) -> Xrpc:
    return ctx.server_at(ctx.settings.upstream or "")


def hostname_of(ctx: Context) -> str:
    """With its port, if that is not the scheme's own."""
    return URL(ctx.origin).host_port_subcomponent or ""


def crawl_request(ctx: Context) -> str:
    """The command that asks the relay to connect. A run never sends it itself."""
    url = relay_of(ctx).url("/xrpc/com.atproto.sync.requestCrawl")
    return f"""curl {url} --json '{{"hostname":"{hostname_of(ctx)}"}}'"""
