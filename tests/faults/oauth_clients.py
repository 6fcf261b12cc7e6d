"""Faults that only some OAuth clients meet."""

import aiohttp
from yarl import URL

from atcontract.client.oauth.jose import s256
from atcontract.protocol.jwt import read_jwt
from tests.live.oauth.wire import PAR, REDIRECT, TOKEN, refusal
from tests.rig import Reply, fault

CLIENT_ENDPOINTS = [PAR, TOKEN]


def wants_nonce(reply):
    return not reply.ok and (reply.json or {}).get("error") == "use_dpop_nonce"


async def hosted(call, url):
    """A JSON document on the fixture site."""
    url = URL(url)
    local = f"http://{call.stack.options()['fixture_listen']}{url.path_qs}"
    async with aiohttp.request("GET", local, headers={"Host": url.host}) as answer:
        return await answer.json()


@fault({"oauth.client.assertions": "jwks-uri"}, on=CLIENT_ENDPOINTS)
async def only_first_client_key_tried(call):
    """A client assertion is checked against the first key of the set. cocoon@9cff5c0"""
    reply = await call.success()
    if (jwt := read_jwt(call.form.get("client_assertion"))) and (kid := jwt.header.get("kid")):
        client = await hosted(call, call.form["client_id"])
        keys = (client.get("jwks") or await hosted(call, client["jwks_uri"]))["keys"]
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
