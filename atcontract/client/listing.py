"""Following the cursors of a paged query."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from atcontract.client.exchange import Exchange
from atcontract.client.xrpc import Xrpc


@dataclass(frozen=True)
class Listing:
    field: str
    pages: list[Exchange]
    # Whether the last page had no cursor. If not, the walk hit its bound, a repeat or a refusal.
    ended: bool
    # The answer that stopped the walk by refusing a cursor.
    refusal: Exchange | None = None

    @property
    def items(self) -> list[Any]:
        return [item for page in self.pages for item in page.get(self.field)]


async def read_listing(
    xrpc: Xrpc, nsid: str, params: Mapping[str, Any], field: str, *, max_pages: int
) -> Listing:
    """Follow cursors for at most `max_pages`. A short or empty page does not end the walk."""
    pages: list[Exchange] = []
    cursors: list[str] = []
    while len(pages) < max_pages:
        page = await xrpc.query(nsid, {**params, "cursor": cursors[-1]} if cursors else params)
        if cursors and not page.ok:
            return Listing(field, pages, ended=False, refusal=page)
        page.need(list, field)
        pages.append(page)
        cursor = page.get("cursor")
        if not cursor or not isinstance(cursor, str):
            return Listing(field, pages, ended=True)
        if cursor in cursors:
            break
        cursors.append(cursor)
    return Listing(field, pages, ended=False)
