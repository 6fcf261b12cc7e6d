"""The two documents from which an OAuth client learns how to sign in."""

from yarl import URL

from atcontract.handwritten.kit.oauth_metadata import (
    authorization_server,
    resource_metadata,
    web_url,
)
from atcontract.runner.dsl import BrokenPrerequisite, Context, Exchange, must

from . import discovery_check

ENDPOINTS = ("authorization_endpoint", "token_endpoint", "pushed_authorization_request_endpoint")
_ROUTING = "a reverse proxy has to pass /.well-known/ and /oauth/ to the server"
_PUBLIC_NAME = "the server has to be configured with the address that clients use"

# Field -> its requirement, and the values that it has to list.
_LISTS = {
    "response_types_supported": ("OAUTH-07", ["code"]),
    "grant_types_supported": ("OAUTH-08", ["authorization_code", "refresh_token"]),
    "code_challenge_methods_supported": ("OAUTH-09", ["S256"]),
    "token_endpoint_auth_methods_supported": ("OAUTH-10", ["none", "private_key_jwt"]),
    "token_endpoint_auth_signing_alg_values_supported": ("OAUTH-11", ["ES256"]),
    "scopes_supported": ("OAUTH-12", ["atproto"]),
    "dpop_signing_alg_values_supported": ("OAUTH-16", ["ES256"]),
}
_FLAGS = {
    "authorization_response_iss_parameter_supported": "OAUTH-14",
    "require_pushed_authorization_requests": "OAUTH-15",
    "client_id_metadata_document_supported": "OAUTH-18",
}


@discovery_check(
    "oauth.metadata.resource",
    rationale="Every OAuth sign-in starts by asking the PDS which server authorizes for it.",
    expectations=[
        must(
            "served",
            "The resource metadata is a JSON object, served with status 200.",
            cites="OAUTH-01",
        ),
        must(
            "one-server",
            "The resource metadata names exactly one authorization server.",
            cites="OAUTH-02",
        ),
        must(
            "bare-origin",
            "The resource metadata gives its authorization server as a bare https origin.",
            cites="OAUTH-03",
        ),
        must(
            "resource",
            "The resource metadata's `resource` is the origin that serves it.",
            cites="OAUTH-19",
        ),
    ],
)
async def resource(ctx: Context) -> None:
    """The protected resource metadata names this server and its authorization server."""
    reply = await ctx.use(resource_metadata)
    _expect_document(ctx, reply)
    servers = reply.get("authorization_servers")
    single = (lambda value: isinstance(value, list) and len(value) == 1, "a list of one")
    ctx.expect("one-server", servers, satisfies=single, on=reply)
    for server in servers[:3] if isinstance(servers, list) else ():
        bare = (lambda value: _is_bare_origin(ctx, value), "an https origin and nothing more")
        ctx.expect("bare-origin", server, satisfies=bare, on=reply)
    # RFC 9728 drops a final slash before it builds the URL, so both spellings lead here.
    spellings = [origin + end for origin in _names_of(ctx, ctx.own_origin) for end in ("", "/")]
    names = (lambda value: value in spellings, repr(ctx.own_origin))
    ctx.expect("resource", reply.get("resource"), satisfies=names, on=reply, note=_PUBLIC_NAME)


@discovery_check(
    "oauth.metadata.server",
    rationale="Client libraries refuse to sign in when any of these fields is missing or wrong.",
    expectations=[
        must(
            "served",
            "The authorization server's metadata is a JSON object, served with status 200.",
            cites="OAUTH-04",
        ),
        must(
            "issuer",
            "The authorization server's issuer is exactly the origin that serves its metadata.",
            cites="OAUTH-05",
        ),
        *(must(field, f"{field} is a URL.", cites="OAUTH-06") for field in ENDPOINTS),
        *(
            must(field, f"{field} lists {' and '.join(values)}.", cites=requirement)
            for field, (requirement, values) in _LISTS.items()
        ),
        must(
            "no-unsigned-assertions",
            "The metadata does not offer the algorithm none for client assertions.",
            cites="OAUTH-11",
        ),
        *(must(field, f"{field} is true.", cites=cited) for field, cited in _FLAGS.items()),
        must(
            "require_request_uri_registration",
            "require_request_uri_registration is absent or true.",
            cites="OAUTH-17",
        ),
    ],
)
async def server(ctx: Context) -> None:
    """The authorization server's metadata offers what atproto clients need."""
    found = await ctx.use(authorization_server)
    reply = found.reply
    _expect_document(ctx, reply)
    ctx.expect("issuer", reply.get("issuer"), equals=found.origin, on=reply, note=_PUBLIC_NAME)
    for field in ENDPOINTS:
        secure = (lambda value: _is_secure(ctx, web_url(value)), "an absolute https URL")
        ctx.expect(field, reply.get(field), satisfies=secure, on=reply)
    a_list = (lambda value: isinstance(value, list), "is a list")
    for field, (_, values) in _LISTS.items():
        for value in values:
            ctx.expect(field, reply.get(field), contains=value, satisfies=a_list, on=reply)
    algorithms = reply.get("token_endpoint_auth_signing_alg_values_supported")
    if isinstance(algorithms, list):
        ctx.expect("no-unsigned-assertions", algorithms, lacks="none", on=reply)
    for field in _FLAGS:
        ctx.expect(field, reply.get(field), equals=True, on=reply)
    field = "require_request_uri_registration"
    ctx.expect(field, reply.json.get(field, True), equals=True, on=reply)


def _expect_document(ctx: Context, reply: Exchange) -> None:
    is_object = isinstance(reply.json, dict)
    shape = "an object" if is_object else "no object"
    ctx.judge(
        "served",
        reply.status == 200 and reply.media_type == "application/json" and is_object,
        expected="200, application/json, an object",
        actual=f"{reply.status}, {reply.media_type or 'no type'}, {shape}",
        on=reply,
        note=None if reply.ok else _ROUTING,
    )
    if not (reply.ok and is_object):
        raise BrokenPrerequisite("there is no document to read")


def _is_secure(ctx: Context, url: URL | None) -> bool:
    """A development server that is reached over plain HTTP may name itself that way."""
    return url is not None and (url.scheme == "https" or ctx.origin.startswith("http://"))


def _is_bare_origin(ctx: Context, value: object) -> bool:
    url = web_url(value)
    return url is not None and _is_secure(ctx, url) and value == str(url.origin())


def _names_of(ctx: Context, origin: str) -> list[str]:
    """A development server is often reached as 127.0.0.1 and calls itself localhost."""
    url = URL(origin)
    aliases = ("localhost", "127.0.0.1", "::1") if ctx.loopback else ()
    return [origin, *(str(url.with_host(alias)) for alias in aliases if url.host in aliases)]
