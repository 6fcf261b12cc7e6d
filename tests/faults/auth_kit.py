"""What the faults of authentication share."""

import aiohttp

from atcontract.protocol.jwt import read_jwt, write_jwt
from tests.rig import Reply

LOGINS = ["server.createSession", "server.createAccount", "server.refreshSession"]
APPVIEW = {"appview": True}


def bearer(call):
    return call.headers.get("Authorization", "").removeprefix("Bearer ")


def claims(call):
    jwt = read_jwt(bearer(call))
    return jwt.claims if jwt else {}


def act_as(call, token):
    call.headers["Authorization"] = f"Bearer {token}"


def signed(key, header, payload, **how):
    return write_jwt(header, payload, lambda text: key.sign(text, **how))


async def remember_session(call):
    """Keep each account's first, full session, and its password, by DID and by handle."""
    password = (call.json or {}).get("password")
    session = (await call.success()).json
    for name in (session["did"], session["handle"]):
        call.state.setdefault(name, session | {"password": password})
    call.state["latest", session["did"]] = session


def owner(call):
    """The remembered session of the account that the request's token names."""
    about = claims(call)
    return call.state.get(about.get("sub") or about.get("iss"))


async def visit_upstream(call, path=None, *, headers=None, body=None):
    """Forward to the run's site, as a server's own proxy would."""
    url = f"http://{call.stack.options()['fixture_listen']}{path or call.path}"
    async with (
        aiohttp.ClientSession() as session,
        session.request(call.method, url, params=call.query, headers=headers, data=body) as answer,
    ):
        kind = {"Content-Type": answer.content_type}
        return Reply(answer.status, body=await answer.read(), headers=kind)
