"""OAuth and permissions. See benchmarks/detection.py for what the fresh faults are."""

import base64
from hashlib import sha256

import aiohttp
from yarl import URL

from tests.rig import Reply, fault
from tests.rig.backstage import caller, forward_as_owner, jwt_parts, note_account, token_of

CLIENT_ENDPOINTS = ["/oauth/par", "/oauth/token"]


def wants_nonce(reply):
    return not reply.ok and (reply.json or {}).get("error") == "use_dpop_nonce"


def refuse(reply, name, status=400):
    reply.status, reply.json = status, {"error": name, "error_description": "Refused"}


async def hosted(call, url):
    """A JSON document on the fixture site."""
    url = URL(url)
    local = f"http://{call.stack.options()['fixture_listen']}{url.path_qs}"
    async with aiohttp.request("GET", local, headers={"Host": url.host}) as answer:
        return await answer.json()


@fault({}, on=CLIENT_ENDPOINTS, mode="mutate")
async def only_first_client_key_tried(call):
    """A client assertion is checked against the first key of the set. cocoon@9cff5c0"""
    reply = await call.success()
    if kid := jwt_parts(call.form.get("client_assertion", ""))[0].get("kid"):
        client = await hosted(call, call.form["client_id"])
        keys = (client.get("jwks") or await hosted(call, client["jwks_uri"]))["keys"]
        if kid != keys[0].get("kid"):
            refuse(reply, "invalid_client")


@fault({}, on=CLIENT_ENDPOINTS, mode="mutate")
async def assertion_must_name_token_endpoint(call):
    """A client assertion whose audience is the issuer is refused. cirrus@e5507d1"""
    reply = await call.success()
    if jwt_parts(call.form.get("client_assertion", ""))[1].get("aud") == call.stack.url:
        refuse(reply, "invalid_client")


@fault({}, on="/oauth/token", mode="mutate")
async def refresh_without_proof_crashes(call):
    """A refresh with no DPoP header follows a nil pointer. cocoon@7cfced6"""
    if call.form.get("grant_type") == "refresh_token" and "DPoP" not in call.headers:
        return Reply(500, {"message": "Internal Server Error"})


@fault({}, on=CLIENT_ENDPOINTS, mode="mutate")
async def nonce_demanded_with_401(call):
    """The authorization server asks for a nonce as a resource server would. pegasus@fd38dac"""
    if wants_nonce(reply := await call.forward()):
        reply.status, reply.headers["WWW-Authenticate"] = 401, 'DPoP error="use_dpop_nonce"'


@fault({}, on=["/xrpc/*"], mode="mutate")
async def nonce_hidden_from_browsers(call):
    """The resource's demand for a nonce does not expose DPoP-Nonce. pegasus@9544dc5"""
    if "DPoP" in call.headers and wants_nonce(reply := await call.forward()):
        reply.headers["Access-Control-Expose-Headers"] = "WWW-Authenticate"


@fault({}, on="/oauth/authorize*", mode="mutate")
async def redirect_query_gets_second_question_mark(call):
    """The response is appended with "?" to a redirect_uri that has a query. pegasus@cd81316"""
    reply = await call.forward()
    target = URL(reply.headers.get("Location", ""))
    added = {"code", "state", "iss", "error", "error_description"}
    own = {name: value for name, value in target.query.items() if name not in added}
    if own and "iss" in target.query:
        answer = URL().with_query({k: v for k, v in target.query.items() if k in added})
        reply.headers["Location"] = f"{target.with_query(own)}?{answer.raw_query_string}"


@fault({}, on="/oauth/par", mode="mutate")
async def redirect_uri_unchecked_at_exchange(call):
    """A code is exchanged whatever redirect_uri comes with it. RFC 6749 section 4.1.3"""
    call.state[call.form.get("code_challenge")] = call.form.get("redirect_uri")


@redirect_uri_unchecked_at_exchange.also("/oauth/token")
async def _(call):
    digest = sha256(call.form.get("code_verifier", "").encode()).digest()
    if pushed := call.state.get(base64.urlsafe_b64encode(digest).decode().rstrip("=")):
        call.form["redirect_uri"] = pushed


@fault({}, on="/oauth/token", mode="mutate")
async def refresh_token_not_bound_to_client(call):
    """A refresh is looked up by its token, whichever client_id asks. OAuth spec, tokens"""
    if owner := call.state.get(call.form.get("refresh_token", "")):
        call.form["client_id"] = owner
    tokens = (await call.success()).json
    call.state[tokens.get("refresh_token")] = call.form.get("client_id")


@fault({}, on="/oauth/par", mode="mutate")
async def scope_without_positional_part_refused(call):
    """The resource name is taken to end at a colon, so repo?... is unknown. cirrus@54ab459"""
    reply = await call.success()
    if any("?" in scope.partition(":")[0] for scope in call.form.get("scope", "").split()):
        refuse(reply, "invalid_scope")


async def note_scope(call):
    tokens = (await call.success()).json
    call.state[tokens["access_token"]] = tokens["scope"].split()


def _allows(scope, write):
    name, _, query = scope.partition("?")
    given = URL(f"?{query}").query
    collections = {name.partition(":")[2], *given.getall("collection", [])}
    action = write["$type"].partition("#")[2]
    named = name.partition(":")[0] == "repo" and collections & {"*", write["collection"]}
    return named and action in given.getall("action", [action])


@fault({}, on="repo.applyWrites", mode="mutate")
async def batch_permission_from_first_write(call):
    """Only the first write of a batch is held against the scope. Permission spec, repo"""
    if (await call.forward()).status == 403 and caller(call) in call.state:
        scopes = call.state.get(token_of(call), [])
        if any(_allows(scope, call.json["writes"][0]) for scope in scopes):
            await forward_as_owner(call, caller(call))


@fault({}, on="repo.uploadBlob", mode="mutate")
async def blob_permission_ignores_type(call):
    """Any blob scope allows every type. Permission spec, blob"""
    has_one = any(scope.startswith("blob") for scope in call.state.get(token_of(call), []))
    if (await call.forward()).status == 403 and has_one and caller(call) in call.state:
        await forward_as_owner(call, caller(call))


for _each in (batch_permission_from_first_write, blob_permission_ignores_type):
    _each.also("/oauth/token")(note_scope)
    _each.also("server.createAccount")(note_account)
