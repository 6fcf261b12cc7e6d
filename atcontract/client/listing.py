"""Following the cursors of a paged query."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from atcontract.client.exchange import Exchange
from atcontract.client.xrpc import Xrpc


@dataclass(frozen=True)
class Listing:
    """The pages that following a query's cursors gave, and why there are no more."""

    field: str
    pages: list[Exchange]
    # Whether the last page had no cursor. If not, the walk hit its bound, a repeat or a refusal.
    ended: bool = False
    # The answer that stopped the walk by refusing a cursor.
    refusal: Exchange | None = None
    # Whether the last page gave a cursor that had been followed already.
    repeated: bool = False

    @property
    def items(self) -> list[Any]:
        return [item for page in self.pages for item in page.get(self.field)]


def cursor_of(page: Exchange) -> str | None:
    cursor = page.get("cursor")
    # A number is the contract's finding. Sent back, it pages as well as a string does.
    return str(cursor) if cursor and type(cursor) in (str, int) else None


async def follow_cursors(
    fetch_page: Callable[[str | None], Awaitable[Exchange]], field: str, *, max_pages: int
) -> Listing:
    """Fetch at most `max_pages`, the first with no cursor. An empty page does not end the walk."""
    pages: list[Exchange] = []
    cursor, followed = None, set()
    while len(pages) < max_pages:
        page = await fetch_page(cursor)
        if cursor and not page.ok:
            return Listing(field, pages, refusal=page)
        page.need(list, field)
        pages.append(page)
        cursor = cursor_of(page)
        if cursor is None or cursor in followed:
            return Listing(field, pages, ended=cursor is None, repeated=cursor is not None)
        followed.add(cursor)
    return Listing(field, pages)


async def read_listing(
    xrpc: Xrpc, nsid: str, params: Mapping[str, Any], field: str, *, max_pages: int
) -> Listing:
    """Follow the cursors of a query, from the one in `params` if there is one."""
    return await follow_cursors(
        lambda cursor: xrpc.query(nsid, {**params, "cursor": cursor} if cursor else params),
        field,
        max_pages=max_pages,
    )


def agrees_with(
    walked: Sequence[Any], *, ended: bool, before: Sequence[Any], after: Sequence[Any]
) -> bool | None:
    """Whether small pages gave the items of a large page, in its order and each once.

    The listing may have changed, so only items count that the large page had both `before`
    and `after` the walk. None if the walk met too few of them to tell.
    """
    if any(item in walked[:index] for index, item in enumerate(walked)):
        return False
    due = [item for item in before if item in after]
    met = walked[: len(due)] if before == after else [item for item in walked if item in due]
    if ended:
        return list(met) == due
    return list(met) == due[: len(met)] and (len(met) > 1 or None)
