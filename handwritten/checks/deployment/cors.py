"""Cross-origin access, judged by the rules of the Fetch standard, as a browser would."""

from collections.abc import Sequence

from atcontract.client.endpoints import CREATE_RECORD, GET_SESSION, UPLOAD_BLOB
from atcontract.handwritten.kit.cors import FROM_APP, expect_readable, listed, send_preflight
from atcontract.handwritten.kit.fixtures import hosted
from atcontract.handwritten.kit.oauth_metadata import (
    RESOURCE_PATH,
    SERVER_PATH,
    authorization_server,
)
from atcontract.runner.dsl import Context, Exchange, divergence, must, should

from . import deployment_check

# Each group has an expectation of its own, as a fixed allow-list usually misses just one.
_HEADER_GROUPS = {
    "credentials": ["authorization", "content-type", "dpop"],
    "proxy-headers": ["atproto-accept-labelers", "atproto-proxy"],
    "app-headers": ["user-agent", "x-bsky-topics"],
}
_PREFLIGHTED = [
    ("GET", GET_SESSION),
    ("POST", CREATE_RECORD),
    ("POST", UPLOAD_BLOB),
    ("GET", "app.bsky.feed.getTimeline"),
]


def _allows(group: str) -> str:
    return f"A CORS preflight allows {', '.join(_HEADER_GROUPS[group])}."


def _expect_allows(ctx: Context, id: str, reply: Exchange, names: Sequence[str]) -> bool:
    # GET and POST need no mention in Access-Control-Allow-Methods.
    if not (ctx.expect_ok(id, reply) and expect_readable(ctx, id, reply)):
        return False
    allowed = listed(reply, "Access-Control-Allow-Headers")
    blocked = [
        n for n in names if n not in allowed and ("*" not in allowed or n == "authorization")
    ]
    return ctx.judge(
        id,
        not blocked,
        expected=f"Access-Control-Allow-Headers that covers {', '.join(blocked)}",
        actual=", ".join(allowed) or "none",
        note="* does not cover Authorization" if "*" in allowed else None,
    )


@deployment_check(
    "xrpc.cors.responses",
    rationale="A web app that cannot read an error cannot tell an expired token from an outage.",
    expectations=[
        should("success", "A page on another origin can read an answer.", cites="XRPC-06"),
        should("errors", "A page on another origin can read a refusal.", cites="XRPC-06"),
        must("once", "Access-Control-Allow-Origin is not sent twice.", cites="HOST-01"),
    ],
)
async def responses(ctx: Context) -> None:
    """Browsers let web apps read XRPC answers."""

    async def read(name: str, **params: object) -> None:
        nsid = f"com.atproto.{name}"
        reply = await ctx.xrpc.query(
            nsid, params, headers=FROM_APP, audited=False, max_body=2**12, truncate=True
        )
        expect_readable(ctx, "success" if reply.ok else "errors", reply)
        if values := reply.headers.getall("Access-Control-Allow-Origin", []):
            # Something on the way may have joined the lines into one.
            sent = ", ".join(values)
            ctx.judge("once", "," not in sent, expected="one value", actual=sent, on=reply)

    await ctx.gather(
        read("server.describeServer"),
        read("sync.listRepos", limit=1),
        read("server.getSession"),
        read("repo.getRecord"),
    )
    with ctx.attempt():
        account = await ctx.use(hosted)
        # These two are streamed, and so often leave by another way than JSON does.
        collection, rkey = account.record_path
        await read("sync.getRecord", did=account.did, collection=collection, rkey=rkey)
        await read("sync.getBlob", did=account.did, cid=account.blob)


@deployment_check(
    "xrpc.cors.preflight",
    rationale="A browser drops the whole call if the preflight leaves out one of its headers.",
    expectations=[
        should("credentials", _allows("credentials"), cites="XRPC-06"),
        should("proxy-headers", _allows("proxy-headers"), cites="XRPC-06"),
        # The Bluesky app sends these. The specification knows neither.
        divergence("app-headers", _allows("app-headers"), cites="reference:any-request-header"),
    ],
)
async def preflight(ctx: Context) -> None:
    """Browsers let web apps send the headers that they use."""

    async def ask(method: str, nsid: str) -> None:
        for group, names in _HEADER_GROUPS.items():
            reply = await send_preflight(ctx, method, f"/xrpc/{nsid}", names)
            if not _expect_allows(ctx, group, reply, names) and group == "credentials":
                return

    await ctx.gather(*(ask(method, nsid) for method, nsid in _PREFLIGHTED))


@deployment_check(
    "oauth.metadata.cors",
    rationale="An app that runs only in the browser makes every OAuth request across origins.",
    expectations=[
        must(
            "server-metadata",
            "A page on another origin can read the authorization server's metadata.",
            cites="OAUTH-20",
        ),
        should(
            "resource-metadata",
            "A page on another origin can read the resource metadata.",
            cites="OAUTH-20",
        ),
        must(
            "par",
            "A page on another origin can push an authorization request with a DPoP proof.",
            cites="OAUTH-20",
        ),
        must(
            "token",
            "A page on another origin can ask for tokens with a DPoP proof.",
            cites="OAUTH-20",
        ),
    ],
)
async def oauth(ctx: Context) -> None:
    """Browsers let web apps sign in."""
    server = await ctx.use(authorization_server)

    async def read(id: str, url: str) -> None:
        expect_readable(ctx, id, (await ctx.fetch("GET", url, headers=FROM_APP)).require())

    async def post(id: str, field: str) -> None:
        reply = await send_preflight(ctx, "POST", server.reply.need(str, field), ["dpop"])
        _expect_allows(ctx, id, reply, ["dpop"])

    await ctx.gather(
        read("resource-metadata", RESOURCE_PATH),
        read("server-metadata", server.origin + SERVER_PATH),
        post("par", "pushed_authorization_request_endpoint"),
        post("token", "token_endpoint"),
    )
