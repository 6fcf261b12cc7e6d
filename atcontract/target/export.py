"""Confirms that a run has left an account's repository sound, and without records of its own."""

import asyncio
from contextlib import suppress
from secrets import token_hex
from tempfile import TemporaryFile
from typing import BinaryIO

from atcontract.client.account import Account
from atcontract.client.endpoints import GET_REPO
from atcontract.client.errors import Inconclusive, Skip
from atcontract.protocol.car_file import open_car
from atcontract.protocol.commit import read_commit
from atcontract.protocol.contents import verify_contents
from atcontract.protocol.errors import ProtocolError
from atcontract.protocol.limits import LimitError
from atcontract.target.ledger import Ledger
from atcontract.target.removal import AGAIN, listed

MAX_EXPORT = 2**30


class BrokenExport(Exception):
    """An account that the run wrote to can no longer be exported whole."""

    def __init__(self, account: Account, why: object) -> None:
        super().__init__(
            f"THE EXPORT OF {account.handle} DOES NOT VERIFY after this run's writes ({why}). "
            "Backups, relays and migration depend on it: tell the server's operator"
        )


async def records_in_export(account: Account, ledger: Ledger, prefix: str) -> list[str]:
    """Describes the run's records that the export still has, beyond those known to remain."""
    known = {item.collection for item in ledger.of(account, "record")}
    if left := await _exported(account, prefix, {}) - known:
        # A cache in front of the server may have answered, and no cache has seen this URL.
        with suppress(Skip):
            left = await _exported(account, prefix, {"fresh": token_hex(4)}) - known
    held = f"{listed('collection', left)} on {account.handle}"
    return [f"{held}: its export still has records there; {AGAIN}"] if left else []


async def _exported(account: Account, prefix: str, more: dict[str, str]) -> set[str]:
    try:
        with TemporaryFile() as file:
            params = {"did": account.did, **more}
            reply = await account.server.query(GET_REPO, params, into=file, max_body=MAX_EXPORT)
            if reply.status == 500:
                raise BrokenExport(account, f"getRepo answered {reply.summary}")
            reply.require()
            return await asyncio.to_thread(_collections_under, prefix, file, account.did)
    except (LimitError, OSError) as problem:
        raise Inconclusive(str(problem)) from None
    except ProtocolError as problem:
        raise BrokenExport(account, problem) from None


def _collections_under(prefix: str, file: BinaryIO, did: str) -> set[str]:
    car = open_car(file)
    # What the owner's own records hold is not this run's doing.
    root = read_commit(car, did=did).data
    contents = verify_contents(car.blocks, root, collections=lambda _: False)
    return {name for name in contents.collections if name.startswith(prefix)}
