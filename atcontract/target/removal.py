"""Removes the ledger's items from an account or a server, and describes those that remain."""

import asyncio
from collections.abc import Collection
from contextlib import suppress

from atcontract.client.account import Account, insist
from atcontract.client.endpoints import (
    DISABLE_INVITE_CODES,
    GET_BLOB,
    LIST_APP_PASSWORDS,
    LIST_RECORDS,
    REVOKE_APP_PASSWORD,
)
from atcontract.client.errors import Inconclusive, Skip
from atcontract.protocol.text import shorten
from atcontract.target.ledger import Item, Ledger
from atcontract.target.signup import Signup

AGAIN = "`atcontract cleanup` tries again"
_NAMES_SHOWN = 5


async def delete_listed(account: Account, ledger: Ledger) -> str | None:
    """Delete the ledger's records whose keys are known. Gives the first problem met."""
    named = [i for i in ledger.items("record", account.server.origin, account.did) if i.name]
    try:
        await account.delete_records(sorted((i.collection, i.name or "") for i in named))
    except (Skip, Inconclusive) as failure:
        return str(failure)
    ledger.remove(*named)
    return None


async def empty(account: Account, ledger: Ledger, prefix: str) -> str | None:
    """Delete the ledger's records, and any other under `prefix`. Gives the first problem met."""
    listed_before = ledger.items("record", account.server.origin, account.did)
    known = {(item.collection, item.name) for item in listed_before if item.name}
    unnamed = [item for item in listed_before if not item.name]
    problem = await delete_listed(account, ledger)
    try:
        await account.purge(prefix, sparing=known)
        ledger.remove(*(item for item in unnamed if item.collection.startswith(prefix)))
        for item in unnamed:
            if not item.collection.startswith(prefix) and await _is_empty(account, item.collection):
                ledger.remove(item)
    except (Skip, Inconclusive) as failure:
        problem = problem or str(failure)
    return problem


async def clean_supplied(account: Account, ledger: Ledger, prefix: str) -> list[str]:
    """Leave an account that the user supplied as it was."""
    origin, did, remains = account.server.origin, account.did, []
    problem = await empty(account, ledger, prefix)
    records = ledger.items("record", origin, did)
    if records:
        paths = {f"{i.collection}/{i.name or '(key unknown)'}" for i in records}
        why = problem or "the server never said which key it chose"
        remains.append(f"{listed('record', paths)} on {account.handle}: {why}; {AGAIN}")
    for item in ledger.items("app password", origin, did):
        try:
            await insist(account.xrpc.procedure, REVOKE_APP_PASSWORD, {"name": item.name})
        except (Skip, Inconclusive) as failure:
            if await _has_app_password(account, item):
                remains.append(f"the app password {item.name!r} of {account.handle}: {failure}")
            else:
                ledger.remove(item)
    blobs = ledger.items("blob", origin, did)
    served = await asyncio.gather(*(_is_served(account, blob) for blob in blobs))
    if cids := {blob.name or "" for blob, still in zip(blobs, served, strict=True) if still}:
        remains.append(
            f"{listed('blob', cids)} on {account.handle}: no call deletes a blob, "
            "and the server may serve these until it discards them"
        )
    if not records:
        ledger.remove(*blobs)
    return remains


async def disable_invites(signup: Signup, ledger: Ledger) -> list[str]:
    origin = signup.server.origin
    items = ledger.items("invite code", origin)
    codes, remains = [item for item in items if item.name], []
    if unnamed := [item for item in items if not item.name]:
        remains.append(f"perhaps invite codes on {origin}: a call to mint some gave none back")
        ledger.remove(*unnamed)
    if not codes:
        return remains
    why = f"disabling them needs {signup.access.variables}ADMIN_PASSWORD"
    if signup.admin.given:
        admin, form = signup.admin.xrpc, {"codes": [item.name for item in codes]}
        try:
            await insist(admin.procedure, DISABLE_INVITE_CODES, form)
            ledger.remove(*codes)
            return remains
        except (Skip, Inconclusive) as failure:
            why = str(failure)
    return [*remains, f"{len(codes)} usable invite codes on {origin}: {why}; {AGAIN}"]


async def _is_empty(account: Account, collection: str) -> bool:
    params = {"repo": account.did, "collection": collection, "limit": 1}
    page = await account.server.query(LIST_RECORDS, params, audited=False)
    return bool(page.get("records") == [])


async def _has_app_password(account: Account, item: Item) -> bool:
    """Some servers refuse to revoke one that is not there."""
    with suppress(Skip, Inconclusive):
        passwords = (await account.xrpc.query(LIST_APP_PASSWORDS)).need(list, "passwords")
        return any(isinstance(each, dict) and each.get("name") == item.name for each in passwords)
    return True


async def _is_served(account: Account, blob: Item) -> bool:
    with suppress(Skip, Inconclusive):
        params = {"did": account.did, "cid": blob.name}
        reply = await account.server.query(GET_BLOB, params, max_body=2**12, truncate=True)
        return reply.ok
    return True


def listed(noun: str, names: Collection[str]) -> str:
    shown = [shorten(name, 120) for name in sorted(names)[:_NAMES_SHOWN]]
    more = ", …" if len(names) > _NAMES_SHOWN else ""
    return f"{len(names)} {noun}{'s' * (len(names) != 1)} ({', '.join(shown)}{more})"
