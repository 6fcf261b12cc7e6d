"""Other legal ways with identity, sessions, OAuth and the set of endpoints."""

import secrets

from atcontract.protocol.keys import PublicKey
from tests.faults.auth_kit import act_as, bearer
from tests.faults.identity import in_legacy_form
from tests.live.variations.play import is_api_answer, on_success, variation
from tests.rig import Reply, error

OPTIONAL_ENDPOINTS = [
    "admin.[gsu]*",
    "admin.*Invite*",
    "identity.*Plc*",
    "identity.getRecommendedDidCredentials",
    "identity.resolveDid",
    "identity.re*Identity",
    "label.*",
    "lexicon.*",
    "moderation.*",
    "repo.importRepo",
    "repo.listMissingBlobs",
    "server.*AppPassword*",
    "server.*Email*",
    "server.*Invite*",
    "server.checkAccountStatus",
    "server.getServiceAuth",
    "server.requestPasswordReset",
    "server.reserveSigningKey",
    "server.resetPassword",
    "sync.getBlocks",
    "sync.getCheckout",
    "sync.getHead",
    "sync.*Host*",
    "sync.listReposByCollection",
    "sync.notifyOfUpdate",
    "sync.requestCrawl",
    "temp.*",
    "/xrpc/_health",
    "/xrpc/app.bsky.*",
]


@variation(OPTIONAL_ENDPOINTS)
async def lacks_optional_endpoints(call, onward):
    if "atproto-proxy" in call.headers or call.method == "OPTIONS":
        return await onward()
    return error(501, "MethodNotImplemented", "Not implemented")


@variation("temp.checkSignupQueue")
async def signup_queue_open_to_all(call, onward):
    return Reply(200, {"activated": True}) if call.method == "GET" else await onward()


@variation("/xrpc/*")
async def unserved_is_501(call, onward):
    reply = await onward()
    if reply.status == 400 and b"No service configured" in reply.body:
        return error(501, "MethodNotImplemented", "Not implemented")
    return reply


@variation("/xrpc/*")
async def opaque_tokens(call, onward):
    if real := call.state.get(("token", bearer(call))):
        act_as(call, real)
    elif call.headers.get("Authorization", "").startswith("Bearer ") and "." not in bearer(call):
        act_as(call, "e30.e30.c2ln")  # the reference's uploadBlob crashes on what is no JWT
    reply = await onward()
    if reply.ok and is_api_answer(call, reply):
        for name in {"accessJwt", "refreshJwt"}.intersection(reply.json):
            handed_out = secrets.token_urlsafe()
            call.state["token", handed_out], reply.json[name] = reply.json[name], handed_out
    return reply


@variation("/xrpc/*")
async def bad_tokens_get_401(call, onward):
    reply = await onward()
    mailed = b"token" in call.body
    if reply.status == 400 and not mailed and reply.json and reply.json["error"].endswith("Token"):
        reply.status = 401
    if reply.status == 401:
        reply.headers.setdefault("WWW-Authenticate", "Bearer")
    return reply


@on_success(["server.create[AS]*", "server.getSession", "server.refreshSession"])
def bare_sessions(body, call):
    for name in ("didDoc", "active", "status", "emailAuthFactor"):
        body.pop(name, None)


@on_success("server.describeServer")
def bare_description(body, call):
    for name in body.keys() - {"did", "availableUserDomains"}:
        del body[name]


def _documents(body):
    return [each for each in (body, body.get("didDoc")) if each and "verificationMethod" in each]


def _other_form(id, did):
    return did + id if id.startswith("#") else id.removeprefix(did)


ON_DOCUMENTS = ["plc", "repo.describeRepo", "server.*Session", "server.createAccount"]


@on_success(ON_DOCUMENTS)
def legacy_keys(body, call):
    """As the directory that npm has writes them."""
    for document in _documents(body):
        for method in document["verificationMethod"]:
            key = PublicKey.from_verification_method(method["type"], method["publicKeyMultibase"])
            method.update(in_legacy_form(key))


@on_success(ON_DOCUMENTS)
def crowded_documents(body, call):
    """Ids in their other form, behind entries that are not atproto's."""
    for document in _documents(body):
        did = document["id"]
        for method in document["verificationMethod"]:
            method["id"] = _other_form(method["id"], did)
        for service in document["service"]:
            service["id"] = _other_form(service["id"], did)
        site = {"id": "#site", "type": "LinkedDomains", "serviceEndpoint": "https://example.com"}
        document["service"].insert(0, site)
        document["servedBy"] = "test"
        document["alsoKnownAs"].insert(0, "https://example.com/me")


@variation("/oauth/par")
async def no_localhost_clients(call, onward):
    reply = await onward()
    if reply.status == 201 and call.form["client_id"].startswith("http://localhost"):
        reply.status, reply.json = 400, {"error": "invalid_client"}
    return reply


@variation(["/oauth/revoke", "/.well-known/oauth-authorization-server"])
async def no_revocation_endpoint(call, onward):
    if call.path == "/oauth/revoke":
        return error(404, "NotFound")
    reply = await onward()
    if reply.ok and reply.json:
        del reply.json["revocation_endpoint"]
    return reply


def _granting(name, choose):
    """A server or user that grants only `choose(scopes)` of what was asked for."""

    async def play(call, onward):
        if b"scope=" in call.body and "scope" in call.form:
            call.form["scope"] = " ".join(choose(call.form["scope"].split(" ")))
        return await onward()

    play.__name__ = name
    return variation("/oauth/par")(play)


def _without(*prefixes):
    return lambda scopes: [scope for scope in scopes if not scope.startswith(prefixes)]


no_private_scopes = _granting(
    "no_private_scopes", _without("transition:email", "transition:chat", "account:", "identity:")
)
no_transitional_scopes = _granting("no_transitional_scopes", _without("transition:"))
last_scope_unticked = _granting(
    "last_scope_unticked", lambda scopes: scopes[:-1] if len(scopes) > 2 else scopes
)


@on_success("/.well-known/oauth-*")
def bare_oauth_metadata(body, call):
    optional = ("require_request_uri_registration", "response_modes_supported", "jwks_uri")
    for name in (*optional, "bearer_methods_supported", "protected_resources"):
        body.pop(name, None)


@on_success("/oauth/token")
def other_token_answers(body, call):
    """The type is case-insensitive, scopes have no order, and a lifetime is only recommended."""
    body["token_type"] = body["token_type"].lower()
    body["scope"] = " ".join(reversed(body["scope"].split()))
    del body["expires_in"]
    if call.form["grant_type"] == "refresh_token":
        del body["sub"]


@variation(["/oauth/par", "/oauth/token"])
async def invalid_client_is_401(call, onward):
    reply = await onward()
    if reply.status == 400 and reply.json["error"] == "invalid_client":
        reply.status = 401
    return reply


@variation("/xrpc/*")
async def nonce_demanded_with_400(call, onward):
    """The only status that the atproto specification mentions for it."""
    reply = await onward()
    if reply.status == 401 and b"use_dpop_nonce" in reply.body:
        reply.status = 400
    return reply


@variation("/xrpc/*")
async def no_xrpc_cors(call, onward):
    reply = await onward()
    for name in [name for name in reply.headers if name.lower().startswith("access-control-")]:
        reply.headers.popall(name, None)
    return reply
