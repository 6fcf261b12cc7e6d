"""Faults that only some OAuth clients meet."""

from yarl import URL

from atcontract.client.oauth.jose import s256
from atcontract.protocol.jwt import read_jwt
from tests.faults.auth_kit import remember_session
from tests.live.oauth.wire import PAR, REDIRECT, TOKEN, client_keys, forgiving, hosted, refusal
from tests.rig import Reply, fault, repair

CLIENT_ENDPOINTS = [PAR, TOKEN]


def wants_nonce(reply):
    return not reply.ok and (reply.json or {}).get("error") == "use_dpop_nonce"


@fault({"oauth.client.assertions": "jwks-uri"}, on=CLIENT_ENDPOINTS)
async def only_first_client_key_tried(call):
    """A client assertion is checked against the first key of the set. cocoon@9cff5c0"""
    reply = await call.success()
    if (jwt := read_jwt(call.form.get("client_assertion"))) and (kid := jwt.header.get("kid")):
        keys = await client_keys(call)
        if kid != keys[0].get("kid"):
            return refusal("invalid_client", like=reply)


@fault({"oauth.client.assertions": "jwks"}, on=CLIENT_ENDPOINTS)
async def assertion_must_name_token_endpoint(call):
    """A client assertion whose audience is the issuer is refused. cirrus@e5507d1"""
    reply = await call.success()
    if (jwt := read_jwt(call.form.get("client_assertion"))) and jwt.claims["aud"] == call.stack.url:
        return refusal("invalid_client", like=reply)


@fault({"oauth.token.errors": "no-crash"}, on=TOKEN)
async def refresh_without_proof_crashes(call):
    """A refresh with no DPoP header follows a nil pointer. cocoon@7cfced6"""
    if call.form.get("grant_type") == "refresh_token" and "DPoP" not in call.headers:
        return Reply(500, {"message": "Internal Server Error"})


@fault({"oauth.dpop.server-nonces": "demand"}, on=CLIENT_ENDPOINTS)
async def nonce_demanded_with_401(call):
    """The authorization server asks for a nonce as a resource server would. pegasus@fd38dac"""
    if wants_nonce(reply := await call.forward()):
        reply.status, reply.headers["WWW-Authenticate"] = 401, 'DPoP error="use_dpop_nonce"'


@fault({"oauth.dpop.resource-nonces": "exposed"}, on=["/xrpc/*"])
async def nonce_hidden_from_browsers(call):
    """The resource's demand for a nonce does not expose DPoP-Nonce. pegasus@9544dc5"""
    if "DPoP" in call.headers and wants_nonce(reply := await call.forward()):
        reply.headers["Access-Control-Expose-Headers"] = "WWW-Authenticate"


@fault({"oauth.grant.client-variety": "redirect-query"}, on=REDIRECT)
async def redirect_query_gets_second_question_mark(call):
    """The response is appended with "?" to a redirect_uri that has a query. pegasus@cd81316"""
    reply = await call.forward()
    target = URL(reply.headers.get("Location", ""))
    added = {"code", "state", "iss", "error", "error_description"}
    own = {name: value for name, value in target.query.items() if name not in added}
    if own and "iss" in target.query:
        answer = URL().with_query({k: v for k, v in target.query.items() if k in added})
        reply.headers["Location"] = f"{target.with_query(own)}?{answer.raw_query_string}"


@fault({"oauth.grant.code-misuse": "other-redirect"}, on=PAR)
async def redirect_uri_unchecked_at_exchange(call):
    """A code is exchanged whatever redirect_uri comes with it. RFC 6749 section 4.1.3"""
    call.state[call.form.get("code_challenge")] = call.form.get("redirect_uri")


@redirect_uri_unchecked_at_exchange.also(TOKEN)
async def _(call):
    if pushed := call.state.get(s256(call.form.get("code_verifier", ""))):
        call.form["redirect_uri"] = pushed


@fault({"oauth.token.refresh-misuse": "other-client"}, on=TOKEN)
async def refresh_token_not_bound_to_client(call):
    """A refresh is looked up by its token, whichever client_id asks. OAuth spec, tokens"""
    if owner := call.state.get(call.form.get("refresh_token", "")):
        call.form["client_id"] = owner
    if tokens := (await call.success()).json:
        call.state[tokens.get("refresh_token")] = call.form.get("client_id")


FIELDS = "oauth.client.metadata-fields"


@fault({FIELDS: ["application-type", "links", "home-page", "keys"]}, on=PAR)
async def takes_any_metadata(call):
    return await forgiving(call, "invalid_client", "invalid_redirect_uri", "invalid_request")


@fault({FIELDS: "undeclared-refresh"}, on=TOKEN)
async def refreshes_for_any_client(call):
    if call.form.get("refresh_token") == "unasked":
        return Reply(200, {"access_token": "renewed"})
    (await call.success()).json.setdefault("refresh_token", "unasked")


@fault({"oauth.grant.consent": "denied"}, on=REDIRECT)
async def denial_ends_on_an_error_page(call):
    if "error" in call.query:
        return Reply(400, {"error": "InvalidRequest"})


@fault({"oauth.grant.consent": "denied"}, on=REDIRECT)
async def denial_leads_to_the_clients_home_page(call):
    """As cocoon does."""
    if "error" in call.query:
        return Reply(303, headers={"Location": "https://app.example.com/"})


@fault({"oauth.grant.client-variety": "fragment"}, on=PAR)
async def query_is_the_only_response_mode(call):
    """Its metadata lists no modes, which by RFC 8414 offers fragment too."""
    return refusal() if call.form.get("response_mode") == "fragment" else None


@query_is_the_only_response_mode.also("/.well-known/oauth-authorization-server")
async def _(call):
    del (await call.success()).json["response_modes_supported"]


@repair({FIELDS: ["algorithm", "redirect-form"]}, on=PAR)
async def polices_algorithm_and_port(call):
    if call.form.get("client_id", "").startswith("https:"):
        client = await hosted(call, call.form["client_id"])
        unsigned = client.get("token_endpoint_auth_signing_alg") == "none"
        if unsigned or ":443" in call.form["redirect_uri"]:
            return refusal("invalid_client_metadata")


@fault({"oauth.grant.app-password": "refused"}, on="/@atproto/*/sign-in")
async def signs_in_with_any_password_of_the_account(call):
    if call.json:
        call.json["password"] = call.state[call.json["username"]]["password"]


signs_in_with_any_password_of_the_account.also("server.createAccount")(remember_session)
