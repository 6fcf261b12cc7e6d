"""Gives a new server an account with some history, so that a read-only run has much to read."""

import secrets
from dataclasses import dataclass, field
from typing import Any

from atcontract.client.forms import batch_write
from atcontract.client.network import Network
from atcontract.client.xrpc import open_server
from atcontract.protocol.errors import InputError

_NOTES = "com.example.seed.note"
_UPLOADS = "com.example.seed.upload"
# More than a page of listRecords, and enough for a tree of several layers.
_NOTE_COUNT = 150


@dataclass(frozen=True)
class SeededAccount:
    """The account that a local server starts with."""

    did: str
    handle: str
    email: str
    password: str = field(repr=False)


async def _call(url: str, method: str, bearer: str = "", admin: str = "", **content: Any) -> Any:
    headers = {"Authorization": bearer} if bearer else {}
    if "body" in content:
        headers["Content-Type"] = "application/octet-stream"
    async with open_server(url, Network(timeout=300)) as server:
        caller = server.basic(admin) if admin else server
        reply = await caller.procedure(f"com.atproto.{method}", headers=headers, **content)
    if not reply.ok:
        raise InputError(f"The local server refused {method}: {reply.text}")
    return reply.json


async def invite_code(url: str, admin_password: str) -> str:
    """A code that will not run out."""
    form = {"useCount": 1_000_000}
    made = await _call(url, "server.createInviteCode", admin=admin_password, json=form)
    return str(made["code"])


def _write(action: str, collection: str, rkey: str, **fields: Any) -> dict[str, Any]:
    return batch_write(
        action, collection, rkey, {"$type": collection, **fields} if fields else None
    )


def _note(action: str, number: int, **fields: Any) -> dict[str, Any]:
    return _write(action, _NOTES, f"note-{number:03}", **fields)


async def apply_writes(url: str, did: str, bearer: str, writes: list[dict[str, Any]]) -> None:
    await _call(url, "repo.applyWrites", bearer, json={"repo": did, "writes": writes})


async def write_notes(url: str, did: str, bearer: str) -> None:
    last = _note("create", _NOTE_COUNT, text="Last")
    for writes in (
        [_note("create", number, text=f"Note {number}") for number in range(_NOTE_COUNT)],
        [_note("update", 1, text="Edited")],
        [_note("delete", 2)],
        [last, _note("update", 3, text="Edited too"), _note("delete", 4)],
    ):
        await apply_writes(url, did, bearer, writes)


async def sign_up(url: str, handle: str, invite: str | None) -> tuple[SeededAccount, str]:
    """A new account, and its Authorization header."""
    email, password = f"{handle}@example.test", secrets.token_urlsafe()
    signup = {"handle": handle, "email": email, "password": password}
    if invite:
        signup["inviteCode"] = invite
    session = await _call(url, "server.createAccount", json=signup)
    return SeededAccount(session["did"], handle, email, password), f"Bearer {session['accessJwt']}"


async def seed(url: str, handle: str, invite: str | None = None) -> SeededAccount:
    account, bearer = await sign_up(url, handle, invite)
    did = account.did
    blob = (await _call(url, "repo.uploadBlob", bearer, body=b"A small blob.\n"))["blob"]
    second = (await _call(url, "repo.uploadBlob", bearer, body=b"One to page to.\n"))["blob"]
    every_type = {
        "file": blob,
        "files": [second],
        "link": blob["ref"],
        "bytes": {"$bytes": "AAEC"},
        "nested": {"list": [-1, True, None, "naïve 🦋"]},
    }
    await apply_writes(url, did, bearer, [_write("create", _UPLOADS, "self", **every_type)])
    await write_notes(url, did, bearer)
    return account
