"""Whether requests reach the server, and its answers the client, as they were sent."""

from contextlib import suppress

from atcontract.client.endpoints import GET_BLOB, GET_SESSION, LIST_REPOS, UPLOAD_BLOB
from atcontract.client.errors import Dropped, GatewayError
from atcontract.handwritten.kit.media import png
from atcontract.runner.dsl import Context, Exchange, Needs, Skip, divergence, must, should

from . import deployment_check

# Just over nginx's default limit of 1 MiB.
_PHOTO_BYTES = 1_100_000


def _audit_redirects(ctx: Context, exchange: Exchange) -> None:
    # getBlob may hand its bytes over to a CDN.
    if exchange.request.nsid and exchange.request.nsid != GET_BLOB:
        ctx.judge(
            "direct",
            "Location" not in exchange.headers or not 300 <= exchange.status < 400,
            expected="an answer",
            actual=f"{exchange.status} to {exchange.headers.get('Location')}",
            on=exchange,
        )


@deployment_check(
    "deployment.proxy.redirects",
    authority="reference",
    rationale="Clients need not follow a redirect, and those that do may drop body or credentials.",
    expectations=[
        divergence(
            "direct", "XRPC calls are answered where they are sent.", cites="reference:no-redirects"
        )
    ],
    audit=_audit_redirects,
)
async def redirects(ctx: Context) -> None:
    """No call of the run is redirected."""
    await ctx.xrpc.query(LIST_REPOS, {"limit": 1})


@deployment_check(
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
            if not reply.ok:
                ctx.expect("not-html", reply.media_type, differs_from="text/html")


@deployment_check(
    "deployment.proxy.authorization",
    rationale="Behind a proxy that keeps the Authorization header, signing in succeeds and "
    "everything after it fails.",
    expectations=[
        must("arrives", "A call with a token is not answered as one without.", cites="XRPC-22")
    ],
    requires=Needs(accounts=["alice"], kind="login", endpoints=[GET_SESSION]),
)
async def authorization(ctx: Context) -> None:
    """Credentials reach the server."""
    alice = await ctx.account("alice")
    reply = await alice.xrpc.query(GET_SESSION, audited=False)
    if reply.ok:
        ctx.holds("arrives")
        return
    anonymous = await ctx.xrpc.query(GET_SESSION, audited=False)
    if reply.status != 401 or (anonymous.status, anonymous.body) != (401, reply.body):
        raise Skip(f"the token is refused for another reason: {reply.summary}")
    actual = f"{reply.summary}, just as without a token"
    ctx.judge("arrives", False, expected="the session", actual=actual, on=reply)


@deployment_check(
    "deployment.proxy.upload-limit",
    rationale="nginx takes 1 MiB unless told otherwise, which turns away videos, large photos "
    "and the repositories of people who move in.",
    expectations=[should("accepted", "A photo of just over 1 MiB is accepted.", cites="BLOB-23")],
    requires=Needs(accounts=["alice"], kind="login", endpoints=[UPLOAD_BLOB]),
)
async def upload_limit(ctx: Context) -> None:
    """An upload of over a megabyte reaches the server."""
    alice = await ctx.account("alice")
    # The same bytes in every run, so that a server has one such blob to keep at most.
    photo = png(ctx.origin, _PHOTO_BYTES).data
    # Some proxies hang up on a body that is too large, and older Caddy answers 502.
    with suppress(Dropped, GatewayError):
        reply = await alice.upload(photo, "image/png")
        if reply.ok or reply.status == 413:
            ctx.expect_ok("accepted", reply)
            return
    # Any other failure is put down to size only if it comes again after a small upload succeeds.
    (await alice.upload(png(ctx.origin).data, "image/png")).require()
    try:
        ctx.expect_ok("accepted", await alice.upload(photo, "image/png"))
    except (Dropped, GatewayError) as problem:
        ctx.judge("accepted", False, expected="success", actual=problem.why)
