"""A client of Constellation, the backlink index of at-microcosm/microcosm-rs."""

import asyncio
from collections.abc import Sequence

from atcontract.client.account import Account
from atcontract.client.errors import Inconclusive
from atcontract.client.xrpc import Xrpc
from atcontract.testing.records import Backlink
from atcontract.testing.user import list_records

POLL_SECONDS = 0.25
_PAGE = 1000
_MAX_PAGES = 200


async def get_backlinks(
    server: Xrpc, subject: str, collection: str, path: str, dids: Sequence[str]
) -> set[Backlink]:
    """The records of those accounts that link to the subject, each once."""
    params = {"subject": subject, "source": f"{collection}:{path}", "did": dids, "limit": _PAGE}
    found = set()
    for _ in range(_MAX_PAGES):
        page = await server.query(
            "blue.microcosm.links.getBacklinks", params, headers={"Accept": "application/json"}
        )
        for index in range(len(page.need(list, "records"))):
            fields = (
                page.need(str, "records", index, key) for key in ("did", "collection", "rkey")
            )
            found.add(Backlink(*fields))
        # Deleted links keep their place, so a page that is short or empty need not be the last.
        params["cursor"] = page.get("cursor")
        if not params["cursor"]:
            return found
    raise Inconclusive(f"{server.origin} lists over {_MAX_PAGES} pages of backlinks")


class ConstellationIndex:
    def __init__(self, server: Xrpc, accounts: Sequence[Account]) -> None:
        self.name = server.origin
        self._server = server
        self._accounts = {account.did: account for account in accounts}

    async def begin(self) -> None:
        """Constellation does not say how far it has read an account."""

    async def find(self, subject: str, collection: str, path: str) -> set[Backlink]:
        found = await get_backlinks(self._server, subject, collection, path, list(self._accounts))
        return {link for link in found if link.did in self._accounts}

    async def behind(self, found: set[Backlink]) -> str | None:
        """A link that an earlier test left in the index must not pass for a new one."""
        for did, collection in sorted({(link.did, link.collection) for link in found}):
            present = await list_records(self._accounts[did], collection)
            for link in found:
                if link.did == did and link.rkey not in present:
                    return f"it still lists {link.uri}, which was deleted"
        return None

    async def changed(self, within: float) -> None:
        await asyncio.sleep(min(within, POLL_SECONDS))

    def sources(self, subject: str) -> dict[str, int]:
        return {}
