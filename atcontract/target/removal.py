"""Removes the ledger's items from an account or a server, and describes those that remain."""

import asyncio
from collections.abc import Awaitable, Collection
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
from atcontract.target.admin import Administrator
from atcontract.target.ledger import Item, Ledger

AGAIN = "`atcontract cleanup` tries again"
_NAMES_SHOWN = 5


async def failure_of(step: Awaitable[object]) -> str | None:
    """Why a step of the clean-up did not work. The others are to be tried all the same."""
    try:
        await step
    except (Skip, Inconclusive) as failure:
        return str(failure)
    return None


async def delete_listed(account: Account, ledger: Ledger) -> None:
    """Delete the ledger's records whose keys are known."""
    named = [item for item in ledger.of(account, "record") if item.name]
    await account.delete_records(sorted((item.collection, item.name or "") for item in named))
    ledger.remove(*named)


async def empty(account: Account, ledger: Ledger, prefix: str) -> str | None:
    """Delete the ledger's records, and any other under `prefix`. Gives the first problem met."""
    records = ledger.of(account, "record")

    async def delete_the_rest() -> None:
        await account.purge(prefix, sparing={(i.collection, i.name) for i in records if i.name})
        for item in (each for each in records if not each.name):
            if item.collection.startswith(prefix) or await _is_empty(account, item.collection):
                ledger.remove(item)

    first = await failure_of(delete_listed(account, ledger))
    second = await failure_of(delete_the_rest())
    return first or second


async def clean_supplied(account: Account, ledger: Ledger, prefix: str) -> list[str]:
    """Leave an account that the user supplied as it was."""
    problem, remains = await empty(account, ledger, prefix), []
    if records := ledger.of(account, "record"):
        paths = {f"{i.collection}/{i.name or '(key unknown)'}" for i in records}
        why = problem or "the server never said which key it chose"
        remains.append(f"{listed('record', paths)} on {account.handle}: {why}; {AGAIN}")
    for item in ledger.of(account, "app password"):
        form = {"name": item.name}
        failure = await failure_of(insist(account.xrpc.procedure, REVOKE_APP_PASSWORD, form))
        if failure and await _has_app_password(account, item):
            remains.append(f"the app password {item.name!r} of {account.handle}: {failure}")
        else:
            ledger.remove(item)
    blobs = ledger.of(account, "blob")
    served = await asyncio.gather(*(_is_served(account, blob) for blob in blobs))
    if cids := {blob.name or "" for blob, still in zip(blobs, served, strict=True) if still}:
        remains.append(
            f"{listed('blob', cids)} on {account.handle}: no call deletes a blob, "
            "and the server may serve these until it discards them"
        )
    if not records:
        ledger.remove(*blobs)
    return remains


async def disable_invites(admin: Administrator, origin: str, ledger: Ledger) -> list[str]:
    items = ledger.items("invite code", origin)
    codes, remains = [item for item in items if item.name], []
    if unnamed := [item for item in items if not item.name]:
        remains.append(f"perhaps invite codes on {origin}: a call to mint some gave none back")
        ledger.remove(*unnamed)
    why: str | None = f"disabling them needs {admin.variable}"
    if codes and admin.given:
        form = {"codes": [item.name for item in codes]}
        why = await failure_of(insist(admin.xrpc.procedure, DISABLE_INVITE_CODES, form))
    if codes and why:
        return [*remains, f"{len(codes)} usable invite codes on {origin}: {why}; {AGAIN}"]
    ledger.remove(*codes)
    return remains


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
