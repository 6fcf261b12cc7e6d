"""Faults of the host and its reverse proxy, rather than of the server's code."""

from dataclasses import replace

from atcontract.client.endpoints import GET_BLOB, GET_SESSION, LIST_REPOS, SUBSCRIBE_REPOS
from atcontract.client.socket import UpgradeRefused
from atcontract.runner.dsl import Context, Exchange, Needs, Skip, must, should

from . import discovery_check

# Half of a service token's usual life.
_CLOCK_TOLERANCE = 30
# These may hand their bytes over to a CDN.
_DOWNLOADS = (GET_BLOB,)


@discovery_check(
    "deployment.websocket.upgrade",
    rationale="Behind a proxy that drops the upgrade, everything works except federation.",
    expectations=[
        must("upgrades", "The firehose accepts a WebSocket.", cites="SYNC-08", kind="no WebSocket")
    ],
    requires=Needs(endpoints=[SUBSCRIBE_REPOS]),
)
async def upgrade(ctx: Context) -> None:
    """The firehose can be opened."""
    try:
        async with ctx.xrpc.subscribe(SUBSCRIBE_REPOS) as socket:
            reply = socket.handshake
    except UpgradeRefused as refusal:
        # It was not sent as a plain call, so it says nothing of whether the method is served.
        reply = replace(refusal.exchange, request=replace(refusal.exchange.request, audited=False))
    remedy = "have the reverse proxy use HTTP/1.1 and pass on the Upgrade and Connection headers"
    ctx.expect("upgrades", reply.status, equals=101, on=reply, note=remedy)


@discovery_check(
    "deployment.clock.skew",
    rationale="A wrong clock makes service tokens expire early and revisions lie in the future.",
    expectations=[
        should("close", f"The Date header is within {_CLOCK_TOLERANCE} s of ours.", cites="XRPC-51")
    ],
)
async def clock(ctx: Context) -> None:
    """The server's clock is right."""
    # A refusal, since a cache in front of the server would repeat an old date for a success.
    reply = await ctx.xrpc.query(GET_SESSION, audited=False)
    if reply.date is None:
        raise Skip("the server sends no Date header that can be read")
    ahead = reply.date.timestamp() - reply.received_at
    ctx.judge(
        "close",
        abs(ahead) <= _CLOCK_TOLERANCE + reply.seconds,
        expected=f"within {_CLOCK_TOLERANCE} s",
        actual=f"{abs(ahead):.0f} s {'ahead' if ahead > 0 else 'behind'}",
        note="turn on time synchronisation on the server, or on this machine",
    )


def _audit_redirects(ctx: Context, exchange: Exchange) -> None:
    if exchange.request.nsid and exchange.request.nsid not in _DOWNLOADS:
        ctx.judge(
            "direct",
            "Location" not in exchange.headers or not 300 <= exchange.status < 400,
            expected="an answer",
            actual=f"{exchange.status} to {exchange.headers.get('Location')}",
            on=exchange,
            note="look for a redirect rule in the reverse proxy",
        )


@discovery_check(
    "deployment.proxy.redirects",
    rationale="Clients need not follow a redirect, and those that do may drop body or credentials.",
    expectations=[
        should("direct", "XRPC calls are answered where they are sent.", cites="XRPC-01")
    ],
    audit=_audit_redirects,
)
async def redirects(ctx: Context) -> None:
    """No call of the run is redirected."""
    await ctx.xrpc.query(LIST_REPOS, {"limit": 1})


@discovery_check(
    "deployment.proxy.error-pages",
    rationale="A proxy that swaps errors for its own pages hides the names that clients act on.",
    expectations=[should("not-html", "A refusal is not an HTML page.", cites="XRPC-11")],
)
async def error_pages(ctx: Context) -> None:
    """The server's errors reach the client as they were sent."""
    for name in ("repo.getRecord", "server.getSession"):
        nsid = f"com.atproto.{name}"
        with ctx.attempt():
            await ctx.need_endpoints(nsid)
            reply = await ctx.xrpc.query(nsid, audited=False)
            remedy = "turn off the reverse proxy's error pages (nginx: proxy_intercept_errors)"
            if not reply.ok:
                ctx.expect("not-html", reply.media_type, differs_from="text/html", note=remedy)


@discovery_check(
    "deployment.tls.https",
    rationale="Passwords and tokens cross the internet with every call.",
    expectations=[should("https", "A public server is reached over HTTPS.", cites="XRPC-50")],
)
async def https(ctx: Context) -> None:
    """A server on the internet uses TLS."""
    if ctx.zone != "public":
        raise Skip("needs a server on the public internet, with TLS")
    scheme = ctx.origin.partition(":")[0]
    ctx.expect("https", scheme, equals="https", on=ctx.description)
