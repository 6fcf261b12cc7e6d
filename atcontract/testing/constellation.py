"""A client of Constellation, the backlink index of at-microcosm/microcosm-rs."""

import asyncio
from collections.abc import Sequence
from functools import partial

from atcontract.client.account import Account
from atcontract.client.errors import Inconclusive
from atcontract.client.listing import follow_cursors
from atcontract.client.xrpc import Xrpc
from atcontract.testing.async_user import list_records
from atcontract.testing.records import Backlink

POLL_SECONDS = 0.25
_GET_BACKLINKS = "blue.microcosm.links.getBacklinks"
_PAGE = 1000
_MAX_PAGES = 200


async def get_backlinks(
    server: Xrpc, subject: str, collection: str, path: str, dids: Sequence[str]
) -> set[Backlink]:
    """The records of those accounts that link to the subject, each once."""
    params = {"subject": subject, "source": f"{collection}:{path}", "did": dids, "limit": _PAGE}
    fetch = partial(server.query, _GET_BACKLINKS, headers={"Accept": "application/json"})
    listing = await follow_cursors(
        lambda cursor: fetch(params | {"cursor": cursor}), "records", max_pages=_MAX_PAGES
    )
    if not listing.ended:
        raise Inconclusive(f"{server.origin} did not list backlinks to their end")
    return {
        Backlink(*(page.need(str, "records", index, key) for key in ("did", "collection", "rkey")))
        for page in listing.pages
        for index in range(len(page.get("records")))
    }


class ConstellationIndex:
    """Backlinks as a Constellation server has them."""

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
