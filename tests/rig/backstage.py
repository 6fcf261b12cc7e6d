"""What a fault may read from a request, or behind the server's back."""

import sqlite3
from contextlib import closing

from atcontract.protocol.jwt import read_jwt
from tests.rig.archive import Archive


def caller(call):
    """The DID of the request's session."""
    jwt = read_jwt(call.headers.get("Authorization", "").partition(" ")[2])
    return jwt and jwt.claims.get("sub")


def fields(call):
    return call.json if isinstance(call.json, dict) else {}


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
