"""What a proxied request looks like when it arrives, and its answer when it returns."""

import json

from atcontract.client.endpoints import GET_RECORD, GET_SESSION
from atcontract.client.hosting import Visit
from atcontract.handwritten.kit.did_web import ok_through_site
from atcontract.handwritten.kit.preferences import get_preferences
from atcontract.handwritten.kit.sessions import NO_SERVICE, bearer_of, claims_of, unique_text
from atcontract.runner.dsl import Context, Exchange, Needs, Skip, divergence, must, should

from . import _claims, auth_check
from ._service import proxied_service, unreached

_ALICE = Needs(accounts=["alice"], kind="login")
_LABELERS = "did:web:one.example.com;redact, did:web:two.example.com"
_RELAYED = "reference:proxied-headers"
_ALLOW_ORIGIN = "Access-Control-Allow-Origin"


def _listed(message: Exchange | Visit, name: str) -> list[str]:
    items = ",".join(message.headers.getall(name, ())).split(",")
    return [item.strip() for item in items if item.strip()]


@auth_check(
    "proxy.request.forwarded",
    rationale="Timelines, chat and reports all reach their services through the PDS.",
    expectations=[
        must(
            "arrives", "A proxied call reaches the service, a procedure just once.", cites="XRPC-44"
        ),
        must(
            "intact",
            "A proxied request keeps its method, parameters, body and content type.",
            cites="XRPC-44",
        ),
        must(
            "session-kept", "The user's access token is not passed to the service.", cites="XRPC-44"
        ),
        should("labelers", "A proxied request keeps atproto-accept-labelers.", cites="XRPC-49"),
        divergence("language", "A proxied request keeps Accept-Language.", cites=_RELAYED),
        *_claims.EXPECTATIONS,
    ],
    requires=_ALICE,
)
async def forwarded(ctx: Context) -> None:
    """A proxied request arrives whole, under a service token for the user."""
    service, alice = await ctx.use(proxied_service), await ctx.account("alice")
    issuer = await _claims.Issuer.of(ctx, alice.did)
    params = [("item", "b"), ("item", "a"), ("text", "ä &=+%2F#"), ("empty", "")]
    query = {name: [v for n, v in params if n == name] for name, _ in params}
    headers = {**service.header, "atproto-accept-labelers": _LABELERS, "Accept-Language": "cy"}
    bodies = [
        ("GET", None, None),
        ("POST", "application/json", json.dumps({"text": unique_text(), "list": [2, 1]}).encode()),
        ("POST", "application/octet-stream", bytes(range(256))),
    ]
    # Once the server has fetched the service's document, no call below is lost to that.
    await ok_through_site(lambda: service.query(alice.xrpc, service.route()))
    # One method for all three, so that a token cached by method shows.
    route = service.route()
    for method, media_type, body in bodies:
        route.visits.clear()
        sent = {**headers, "Content-Type": media_type} if media_type else headers
        reply = await alice.xrpc.fetch(
            method, f"/xrpc/{route.nsid}", params=query, body=body, headers=sent, audited=False
        )
        if not (route.visits or reply.ok or service.is_reachable(ctx) or body):
            raise unreached(reply)
        case = f"{method} {media_type or ''}".strip()
        # A query may be sent again, by the server or by the run after a gateway's error.
        times = len(route.visits) if body else min(len(route.visits), 1)
        if not ctx.expect("arrives", times, equals=1, note=f"times {case} arrived"):
            return
        visit = route.visits[0]
        ctx.expect("intact", visit.method, equals=method, note="the method")
        arrived = {name: visit.url.query.getall(name) for name in visit.url.query}
        ctx.expect("intact", arrived, equals=query, note="the parameters")
        if body:
            kind = visit.headers.get("Content-Type", "").partition(";")[0]
            ctx.expect("intact", kind, equals=media_type, note="the content type")
            ctx.expect("intact", _meaning(visit.body), equals=_meaning(body), note="the body")
        leaks = [name for name, value in visit.headers.items() if alice.access_token in value]
        ctx.expect("session-kept", leaks, equals=[], note="the headers that held it")
        labelers = _listed(visit, "atproto-accept-labelers")
        ctx.expect("labelers", labelers, equals=_LABELERS.split(", "))
        ctx.expect("language", visit.headers.get("Accept-Language"), equals="cy")
        issuer.judge(bearer_of(visit), service.service, route.nsid, reply)
    for _ in range(_claims.TOKENS_FOR_LOW_S - len(bodies)):
        route.visits.clear()
        reply = await service.query(alice.xrpc, route)
        for visit in route.visits:
            issuer.judge(bearer_of(visit), service.service, route.nsid, reply)


def _meaning(body: bytes) -> object:
    """A server may parse JSON and write it out afresh."""
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        return body


@auth_check(
    "proxy.response.relayed",
    rationale="An app sees the service only through what the PDS hands back.",
    expectations=[
        must("answered", "A proxied call is answered, and does not hang.", cites="XRPC-44"),
        must("body", "A proxied answer comes back whole, compressed or not.", cites="XRPC-44"),
        should("labelers", "A proxied answer keeps atproto-content-labelers.", cites="XRPC-49"),
        divergence("errors", "A proxied refusal keeps its status and error name.", cites=_RELAYED),
        should("cors", "A proxied answer has the PDS's own CORS headers, once.", cites="XRPC-06"),
        divergence("cookies", "A proxied answer cannot set a cookie on the PDS.", cites=_RELAYED),
    ],
    requires=_ALICE,
)
async def relayed(ctx: Context) -> None:
    """The service's answer reaches the caller, without headers that are the PDS's to set."""
    service, alice = await ctx.use(proxied_service), await ctx.account("alice")
    await service.expect_answer(ctx, "answered", lambda: service.control(alice.xrpc), "any method")
    browser, cookie = {"Origin": "https://app.example.com"}, unique_text()
    headers = {
        "atproto-content-labelers": _LABELERS,
        _ALLOW_ORIGIN: "https://service.example.com",
        "Vary": "Accept-Language",
        "Set-Cookie": f"{cookie}=1",
    }
    document = json.dumps({"text": "ä🦋" * 2000, "count": 1}, ensure_ascii=False).encode()
    for media_type, body, compressed in (
        ("application/octet-stream", bytes(range(256)), False),
        ("application/json", document, True),
    ):
        route = service.route(None, body, media_type, headers=headers, compressed=compressed)
        reply = await service.query(alice.xrpc, route, headers=browser)
        if not ctx.expect_ok("body", reply, note=media_type):
            return
        ctx.expect("body", reply.media_type, equals=media_type)
        ctx.expect("body", _meaning(reply.body), equals=_meaning(body))
    ctx.expect("labelers", _listed(reply, "atproto-content-labelers"), equals=_LABELERS.split(", "))
    ctx.expect("cookies", " ".join(reply.headers.getall("Set-Cookie", ())), lacks=cookie)

    own = await alice.xrpc.query(GET_SESSION, headers=browser)
    if allowed := _listed(own, _ALLOW_ORIGIN):
        usable = [allowed, ["*"], [browser["Origin"]]]
        ctx.expect("cors", _listed(reply, _ALLOW_ORIGIN), one_of=usable, on=reply)
        if allowed != ["*"] and "origin" in map(str.lower, _listed(own, "Vary")):
            varies = [name.lower() for name in _listed(reply, "Vary")]
            ctx.expect("cors", varies, contains="origin", on=reply, note="Vary")
    ctx.unevaluated("cors", "the server sends no CORS headers of its own")

    for status in (400, 403, 404):
        refusal = json.dumps({"error": "AtcontractRefusal", "message": "As planned"}).encode()
        reply = await service.query(alice.xrpc, service.route(status=status, body=refusal))
        ctx.expect("errors", reply.outcome, equals=f"{status} AtcontractRefusal")


@auth_check(
    "proxy.feed.audience",
    authority="reference",
    rationale="The appview hands this token on to the feed's generator, which refuses any other.",
    expectations=[
        divergence(
            "generator",
            "The token on getFeed is for the generator's getFeedSkeleton.",
            cites="reference:feed-token",
        )
    ],
    requires=Needs(accounts=["alice"], kind="disposable"),
)
async def feed(ctx: Context) -> None:
    """A proxied getFeed carries a token for the feed's generator."""
    service, alice = await ctx.use(proxied_service), await ctx.account("alice")
    # This skips a server that is not set up for Bluesky's methods.
    await get_preferences(alice)
    # The local stack's appview takes the generator's host from the record key.
    key = {"collection": "app.bsky.feed.generator", "rkey": NO_SERVICE.removeprefix("did:web:")}
    fields = {"did": NO_SERVICE, "displayName": "atcontract", "createdAt": "2025-01-01T00:00:00Z"}
    record = await alice.write(fields, **key)
    ctx.defer(lambda: alice.repo("deleteRecord", **key))
    found = {"uri": record.uri, "cid": record.cid, "value": record.value}
    service.route(GET_RECORD, body=json.dumps(found).encode())
    route = service.route("app.bsky.feed.getFeed", body=b'{"feed":[]}')
    reply = await service.query(alice.xrpc, route, {"feed": record.uri})
    if not route.visits:
        raise Skip(f"needs getFeed to be forwarded, but it answered {reply.summary}")
    claims = claims_of(bearer_of(route.visits[0]))
    addressed = [str(claims.get("aud")).partition("#")[0], claims.get("lxm")]
    ctx.expect("generator", addressed, equals=[NO_SERVICE, "app.bsky.feed.getFeedSkeleton"])
