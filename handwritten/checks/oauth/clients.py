"""Which public clients a server takes."""

from dataclasses import replace
from functools import partial
from typing import Any

from yarl import URL

from atcontract.client.oauth.clients import Client, fresh_name, key_set, localhost_client, metadata
from atcontract.client.oauth.flow import Flow
from atcontract.client.oauth.jose import Key, withheld
from atcontract.client.xrpc import query_string
from atcontract.handwritten.kit.oauth import automated_user, oauth_check
from atcontract.handwritten.kit.oauth_clients import (
    first_push,
    hosted_clients,
    may_refuse_the_client,
    public_clients,
)
from atcontract.handwritten.kit.oauth_flows import restarting
from atcontract.runner.dsl import BrokenPrerequisite, Context, Exchange, Skip, must, should


@oauth_check(
    "oauth.client.localhost",
    rationale="App authors sign in this way while they develop, on whatever port is free.",
    expectations=[
        should(
            "accepted",
            "Where localhost clients are taken, one may declare its redirect URI and scope.",
            cites="OAUTH-25",
        ),
        should("defaults", "A bare localhost client may use http://127.0.0.1/.", cites="OAUTH-25"),
        should(
            "several", "A localhost client may declare several redirect URIs.", cites="OAUTH-25"
        ),
        must("any-port", "A localhost client's redirect port is not compared.", cites="OAUTH-27"),
        should(
            "exact", "A localhost client_id with a port, path or IP is refused.", cites="OAUTH-26"
        ),
    ],
)
async def localhost(ctx: Context) -> None:
    """The exception for development clients is complete, and no wider than it should be."""
    clients, _ = await public_clients(ctx)

    async def push(client: Client) -> Exchange:
        return await Flow(clients.provider, client).push()

    client = localhost_client("atproto", f"http://127.0.0.1/{fresh_name()}")
    bare = Client("http://localhost", "http://127.0.0.1/", "atproto")
    control = await push(client)
    if not control.ok and not (await push(bare)).ok:
        raise Skip("the server does not take localhost clients, which is optional")
    ctx.expect_ok("accepted", control)
    control.require()

    back = URL(client.redirect_uri)
    several = query_string({"redirect_uri": [f"{back}1", str(back), f"{back}2"]})
    ctx.expect_ok("defaults", await push(bare))
    ctx.expect_ok("several", await push(replace(client, id=f"http://localhost?{several}")))
    ctx.expect_ok("any-port", await push(replace(client, redirect_uri=str(back.with_port(49152)))))
    for host in (f"localhost:{URL(ctx.origin).port}", f"localhost/{fresh_name()}", "127.0.0.1"):
        reply = await push(replace(client, id=client.id.replace("localhost", host, 1)))
        ctx.expect_refused("exact", reply, control=control, note=f"http://{host}")


_INCOMPLETE: dict[str, dict[str, Any]] = {
    "no authorization_code grant": {"grant_types": ["refresh_token"]},
    "no code response type": {"response_types": ["token"]},
    "no atproto scope": {"scope": "transition:generic"},
    "no scope": {"scope": None},
    "no redirect URI": {"redirect_uris": []},
    "dpop_bound_access_tokens false": {"dpop_bound_access_tokens": False},
    "no dpop_bound_access_tokens": {"dpop_bound_access_tokens": None},
}


@oauth_check(
    "oauth.client.metadata",
    rationale="The document at its client_id is all that tells one app from an impostor.",
    expectations=[
        must("web", "A web client with valid metadata is taken.", cites="OAUTH-90"),
        must("native", "A native client with valid metadata is taken.", cites="OAUTH-90"),
        must("https", "A client_id with http is refused.", cites="OAUTH-21"),
        must("no-port", "A client_id with a port is refused.", cites="OAUTH-21"),
        must(
            "fetch", "Metadata that redirects, fails or is not JSON is refused.", cites="OAUTH-22"
        ),
        must("only-200", "Metadata served with a 2xx other than 200 is refused.", cites="OAUTH-22"),
        must("own-id", "Metadata without its own client_id is refused.", cites="OAUTH-23"),
        must("complete", "Metadata that lacks a required value is refused.", cites="OAUTH-24"),
        must(
            "declared-redirect",
            "A hosted client's redirect_uri must match exactly.",
            cites="OAUTH-31",
        ),
        must("web-redirect", "A web client redirects to https only.", cites="OAUTH-32"),
        must("native-scheme", "A custom scheme must be the reversed hostname.", cites="OAUTH-32"),
        must(
            "native-origin",
            "A native https redirect must share the client's origin.",
            cites="OAUTH-32",
        ),
    ],
)
async def hosted_metadata(ctx: Context) -> None:
    """A hosted client is taken if, and only if, its metadata is valid."""
    clients, (_, first) = await ctx.use(hosted_clients), await ctx.use(first_push)
    if not may_refuse_the_client(first):
        await public_clients(ctx)
    site, flow = clients.site, clients.flow
    native = partial(flow, application_type="native")
    control, valid = await clients.push(), flow()
    visits = site.publish(valid.client.id, metadata(valid.client))
    if not control.ok:
        control = await valid.push()
    if not (control.ok or visits):
        raise Skip(f"the server did not fetch a client ({control.summary}): check --fixture-url")
    if not ctx.expect_ok("web", control):
        raise BrokenPrerequisite("rests on web, which is broken")
    back, own_scheme = URL(valid.client.redirect_uri), f"{clients.scheme}:/callback"
    for uri in (own_scheme, str(back)):
        reply = await clients.push(back=uri, application_type="native")
        ctx.expect_ok("native", reply, note=uri)

    async def refused(id: str, case: str, pushing: Flow, **fields: str) -> None:
        reply = await restarting(lambda: pushing.again().push(**fields))
        ctx.expect_refused(id, reply, control=control, note=case)

    def served(**response: Any) -> Flow:
        pushing = flow()
        site.publish(pushing.client.id, metadata(pushing.client), **response)
        return pushing

    moved = served(status=302, headers={"Location": str(back)})
    site.publish(str(back), metadata(moved.client))
    without_dpop = flow(dpop_bound_access_tokens=False).but(proof=withheld)
    near_misses = (f"{back}/more", f"{back}?next=1", str(back.with_port(8443)))
    await ctx.gather(
        refused("https", "http", flow(url=str(back.with_scheme("http") / "http.json"))),
        refused("no-port", "a port", flow(url=str(back.with_port(8443) / "port.json"))),
        refused("fetch", "a redirect", moved),
        refused("fetch", "status 404", served(status=404)),
        refused("only-200", "status 203", served(status=203)),
        refused("fetch", "text/html", served(content_type="text/html")),
        refused("own-id", "another client's", flow(client_id=valid.client.id)),
        refused("own-id", "no client_id", flow(client_id=None)),
        *(refused("complete", case, flow(**fields)) for case, fields in _INCOMPLETE.items()),
        refused("complete", "no DPoP at all", without_dpop),
        *(refused("declared-redirect", u, valid, redirect_uri=u) for u in near_misses),
        refused("web-redirect", "http", flow(back=str(back.with_scheme("http")))),
        refused("web-redirect", "a loopback address", flow(back="http://127.0.0.1/back")),
        refused("web-redirect", "a custom scheme", flow(back=own_scheme)),
        refused("native-scheme", "another app's", native(back="com.example.app:/back")),
        refused("native-origin", "a subdomain", native(back=site.url("/back", "other"))),
    )


@oauth_check(
    "oauth.client.metadata-fields",
    rationale="Users are shown these links, and a client's keys decide who may pose as it.",
    expectations=[
        must(
            "optional", "Metadata with or without its optional fields is taken.", cites="OAUTH-90"
        ),
        should("application-type", "An unknown application_type is refused.", cites="OAUTH-108"),
        should(
            "links", "A logo, terms or policy link that is not https is refused.", cites="OAUTH-108"
        ),
        should("home-page", "A client_uri on another host is refused.", cites="OAUTH-108"),
        should(
            "keys",
            "A confidential client has its keys in one place, under https.",
            cites="OAUTH-109",
        ),
        should("algorithm", "The signing algorithm none is refused.", cites="OAUTH-109"),
        should(
            "redirect-form", "A redirect URI in a forbidden form is refused.", cites="OAUTH-110"
        ),
        should(
            "undeclared-refresh",
            "A client that does not declare refresh_token cannot refresh.",
            cites="OAUTH-111",
        ),
    ],
)
async def metadata_fields(ctx: Context) -> None:
    """The optional fields of a client's metadata are taken, and held to their rules."""
    clients = await ctx.use(hosted_clients)
    await public_clients(ctx)
    site, flow, key = clients.site, clients.flow, Key()
    plain, confidential = (await clients.push()).require(), await clients.push(key=key)
    links: dict[str, Any] = dict.fromkeys(("logo_uri", "tos_uri", "policy_uri"), site.url("/page"))
    full = await clients.push(client_uri=site.url(), **links)
    ctx.expect_ok("optional", full, note="with every link")
    sparse = await clients.push(application_type=None, client_name=None)
    ctx.expect_ok("optional", sparse, note="without application_type and client_name")

    async def refused(id: str, case: str, **fields: Any) -> None:
        control = confidential if "key" in fields else plain
        reply = await restarting(lambda: flow(**fields).push())
        ctx.expect_refused(id, reply, control=control, note=case)

    site.publish(keys := site.url(f"/{fresh_name()}.jwks"), key_set([key]))
    insecure, slashes = keys.replace("https:", "http:"), f"{clients.scheme}://back"
    await ctx.gather(
        refused("application-type", "desktop", application_type="desktop"),
        *(refused("links", name, **{name: insecure}) for name in links),
        refused("home-page", "another host", client_uri="https://atcontract.example.com"),
        refused("keys", "both jwks and jwks_uri", key=key, jwks_uri=keys),
        refused("keys", "jwks_uri with http", key=key, jwks=None, jwks_uri=insecure),
        refused("algorithm", "none", key=key, token_endpoint_auth_signing_alg="none"),
        refused("redirect-form", "the default port", back=f"https://{site.host()}:443/back"),
        refused("redirect-form", "two slashes", back=slashes, application_type="native"),
    )
    with ctx.attempt("undeclared-refresh"):
        alice = await automated_user(ctx)
        grant = await alice.grant(flow=flow(grant_types=["authorization_code"]))
        if grant.reply.get("refresh_token") is None:
            ctx.holds("undeclared-refresh")
        else:
            control = await (await alice.grant()).refresh()
            ctx.expect_refused("undeclared-refresh", await grant.refresh(), control=control)
