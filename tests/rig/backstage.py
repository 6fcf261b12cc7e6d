"""What a fault may know or do behind the server's back."""

import base64
import json
import sqlite3
from contextlib import closing

from tests.rig.archive import Archive

WRITES = ["repo.createRecord", "repo.putRecord", "repo.deleteRecord", "repo.applyWrites"]


def _encode(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def jwt_parts(token):
    """The header and the claims. Both are empty for anything but a JWT."""
    try:
        header, claims, _ = token.split(".")
        return [json.loads(base64.urlsafe_b64decode(part + "==")) for part in (header, claims)]
    except ValueError:
        return [{}, {}]


def signed_jwt(key, header, claims):
    text = ".".join(_encode(json.dumps(part).encode()) for part in (header, claims))
    return f"{text}.{_encode(key.sign(text.encode()))}"


def token_of(call):
    return call.headers.get("Authorization", "").partition(" ")[2]


def caller(call):
    """The DID that the request's session is for."""
    return jwt_parts(token_of(call))[1].get("sub")


def select(call, database, query, *values):
    """The first column of a query on one of the server's databases."""
    file = call.stack.folder / "pds" / f"{database}.sqlite"
    with closing(sqlite3.connect(f"file:{file}?mode=ro", uri=True)) as connection:
        return [row[0] for row in connection.execute(query, values)]


def latest_seq(call):
    return select(call, "sequencer", "select max(seq) from repo_seq")[0]


async def export(call, repo):
    """A repository by DID or handle, active or not. None if it is not hosted."""
    for did in select(call, "account", "select did from actor where ? in (did, handle)", repo):
        reply = await call.xrpc("sync.getRepo", admin=True, did=did)
        if reply.ok:
            return Archive.read(reply.body)


async def note_account(call):
    """A handler for createAccount: keeps each password and first session under the DID."""
    account = (await call.success()).json
    call.state[account["did"]] = account | {"password": call.json.get("password")}


async def forward_as_owner(call, did):
    """Send the request again, with the full session that `note_account` kept."""
    call.headers["Authorization"] = f"Bearer {call.state[did]['accessJwt']}"
    call.headers.popall("DPoP", None)
    nonce = call.reply.headers.get("DPoP-Nonce")
    reply = await call.forward()
    if nonce:
        reply.headers["DPoP-Nonce"] = nonce
    return reply
