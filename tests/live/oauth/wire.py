"""What OAuth faults need in order to read a request, and to be lax about it."""

import json

import aiohttp
from yarl import URL

from atcontract.protocol.jwt import from_base64url
from tests.rig import Reply

PAR, TOKEN, REDIRECT = "/oauth/par", "/oauth/token", "/oauth/authorize/redirect"


def claims_of(jwt):
    return json.loads(from_base64url(jwt.split(".")[1]))


def uses_oauth(call):
    return call.headers.get("Authorization", "").startswith("DPoP ")


def refusal(error="invalid_request", status=400, *, like=None):
    """`like` is a real reply, whose nonce and other headers are kept."""
    body = {"error": error, "error_description": "Refused"}
    return Reply(status, body, headers=like.headers if like else ())


async def forgiving(call, *complaints):
    """Where the server refuses with one of these words, repeat its latest success instead."""
    reply = await call.forward()
    if reply.ok:
        call.state[call.path] = reply.status, reply.body
    elif call.path in call.state and any(word in reply.body.decode() for word in complaints):
        reply.status, reply.body = call.state[call.path]
    return reply


async def remember_owner(call):
    """For createAccount, so that `as_owner` has a session with every permission."""
    session = (await call.success()).json
    call.state[session["did"]] = session["accessJwt"]


async def as_owner(call):
    """Make an OAuth call with its account's password session instead."""
    did = claims_of(call.headers["Authorization"])["sub"]
    call.headers["Authorization"] = f"Bearer {call.state[did]}"
    call.headers.popall("DPoP", None)
    return await call.forward()


async def hosted(call, url):
    """A JSON document on the fixture site."""
    url = URL(url)
    local = f"http://{call.stack.options()['fixture_listen']}{url.path_qs}"
    async with aiohttp.request("GET", local, headers={"Host": url.host}) as answer:
        return await answer.json()


async def client_keys(call):
    """The public keys of the confidential client that makes this call."""
    client = await hosted(call, call.form["client_id"])
    return (client.get("jwks") or await hosted(call, client["jwks_uri"]))["keys"]


async def remember_scopes(call):
    """For the token endpoint, so that `scopes_of` knows what each token was granted."""
    if tokens := (await call.success()).json:
        call.state[f"DPoP {tokens['access_token']}"] = tokens["scope"].split()


def scopes_of(call):
    return call.state.get(call.headers.get("Authorization"), [])
