"""Which public clients a server takes."""

from dataclasses import replace
from typing import Any

from yarl import URL

from atcontract.client.oauth.clients import (
    Client,
    fresh_name,
    key_set,
    localhost_client,
    metadata,
    published,
    site_client,
)
from atcontract.client.oauth.flow import Flow
from atcontract.client.oauth.jose import Key
from atcontract.client.xrpc import query_string
from atcontract.handwritten.kit.fixtures import site
from atcontract.handwritten.kit.oauth import automated_user, oauth_check, provider, public_clients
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
    """The exception for development clients is clients, and no wider than it should be."""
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

    async def taken(id: str, client: Client) -> None:
        ctx.expect_ok(id, await push(client))

    async def refused(start: str) -> None:
        reply = await push(replace(client, id=client.id.replace("http://localhost", start, 1)))
        ctx.expect_refused("exact", reply, control=control, note=start)

    back = URL(client.redirect_uri)
    several = query_string({"redirect_uri": [f"{back}1", str(back), f"{back}2"]})
    await ctx.gather(
        taken("defaults", bare),
        taken("several", replace(client, id=f"http://localhost?{several}")),
        taken("any-port", replace(client, redirect_uri=str(back.with_port(49152)))),
        refused(f"http://localhost:{URL(ctx.origin).port}"),
        refused(f"http://localhost/{fresh_name()}"),
        refused("http://127.0.0.1"),
    )


_INCOMPLETE: dict[str, dict[str, Any]] = {
    "no authorization_code grant": {"grant_types": ["refresh_token"]},
    "no code response type": {"response_types": ["token"]},
    "no atproto scope": {"scope": "transition:generic"},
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
        must("own-id", "Metadata that names another client_id is refused.", cites="OAUTH-23"),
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
    server, host = await ctx.use(provider), await ctx.use(site)
    await public_clients(ctx)

    def new(**changes: Any) -> Client:
        return replace(site_client(host, "atproto"), **changes)

    visits = host.publish((valid := new()).id, metadata(valid))
    control = await Flow(server, valid).push()
    if not visits:
        raise Skip(f"the server did not fetch {valid.id} ({control.summary}): check --fixture-url")
    if not ctx.expect_ok("web", control):
        raise BrokenPrerequisite("rests on web, which is broken")

    async def native(redirect_uri: str) -> None:
        client = published(host, new(redirect_uri=redirect_uri), application_type="native")
        ctx.expect_ok("native", await Flow(server, client).push(), note=redirect_uri)

    async def refused(id: str, case: str, client: Client) -> None:
        ctx.expect_refused(id, await Flow(server, client).push(), control=control, note=case)

    def served(**response: Any) -> Client:
        client = new()
        host.publish(client.id, metadata(client), **response)
        return client

    def redirected() -> Client:
        client = new()
        host.publish(moved := new().id, metadata(client))
        host.publish(client.id, "", status=302, headers={"Location": moved})
        return client

    def redirecting(uri: str, kind: str = "web") -> Client:
        return published(host, new(redirect_uri=uri), application_type=kind)

    scheme = ".".join(reversed(host.host().split(".")))
    back = URL(valid.redirect_uri)
    near_misses = (f"{back}/more", f"{back}?next=1", str(back.with_port(8443)))
    await ctx.gather(
        native(f"{scheme}:/callback"),
        native(str(back)),
        refused("https", "http", published(host, new(id=str(URL(new().id).with_scheme("http"))))),
        refused("no-port", "a port", published(host, new(id=str(URL(new().id).with_port(8443))))),
        refused("fetch", "a redirect", redirected()),
        refused("fetch", "status 404", served(status=404)),
        refused("only-200", "status 203", served(status=203)),
        refused("fetch", "text/html", served(content_type="text/html")),
        refused("own-id", "another client's", published(host, new(), client_id=valid.id)),
        *(refused("complete", c, published(host, new(), **f)) for c, f in _INCOMPLETE.items()),
        *(refused("declared-redirect", u, replace(valid, redirect_uri=u)) for u in near_misses),
        refused("web-redirect", "http", redirecting(str(back.with_scheme("http")))),
        refused("web-redirect", "a custom scheme", redirecting(f"{scheme}:/callback")),
        refused("native-scheme", "another app's", redirecting("com.example.app:/back", "native")),
        refused("native-origin", "a subdomain", redirecting(host.url("/back", "other"), "native")),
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
    server, host = await ctx.use(provider), await ctx.use(site)
    await public_clients(ctx)
    key = Key()

    def flow(signer: Key | None = None, back: str | None = None, **fields: Any) -> Flow:
        client = site_client(host, "atproto", signer)
        client = replace(client, redirect_uri=back or client.redirect_uri)
        return Flow(server, published(host, client, **fields))

    plain = (await flow().push()).require()
    confidential = await flow(signer=key).push()
    links: dict[str, Any] = {
        name: host.url("/page") for name in ("logo_uri", "tos_uri", "policy_uri")
    }
    full = flow(client_uri=host.url(), **links)
    ctx.expect_ok("optional", await full.push(), note="with every link")
    sparse = flow(application_type=None, client_name=None)
    ctx.expect_ok("optional", await sparse.push(), note="without application_type and client_name")

    async def refused(id: str, case: str, pushing: Flow) -> None:
        control = confidential if pushing.client.key else plain
        ctx.expect_refused(id, await pushing.push(), control=control, note=case)

    async def undeclared_refresh() -> None:
        with ctx.attempt("undeclared-refresh"):
            alice = await automated_user(ctx)
            grant = alice.granted(await alice.attempt(flow(grant_types=["authorization_code"])))
            if grant.reply.get("refresh_token") is None:
                ctx.holds("undeclared-refresh")
            else:
                control = await (await alice.grant()).refresh()
                ctx.expect_refused("undeclared-refresh", await grant.refresh(), control=control)

    host.publish(keys := host.url(f"/{fresh_name()}.jwks"), key_set([key]))
    insecure, scheme = keys.replace("https:", "http:"), ".".join(reversed(host.host().split(".")))
    await ctx.gather(
        refused("application-type", "desktop", flow(application_type="desktop")),
        *(refused("links", name, flow(None, None, **{name: insecure})) for name in links),
        refused("keys", "both jwks and jwks_uri", flow(signer=key, jwks_uri=keys)),
        refused("keys", "jwks_uri with http", flow(signer=key, jwks=None, jwks_uri=insecure)),
        refused("algorithm", "none", flow(signer=key, token_endpoint_auth_signing_alg="none")),
        refused("redirect-form", "the default port", flow(back=f"https://{host.host()}:443/back")),
        refused(
            "redirect-form", "two slashes", flow(back=f"{scheme}://back", application_type="native")
        ),
        undeclared_refresh(),
    )
