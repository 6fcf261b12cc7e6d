"""Whether following cursors gives what one large page gives."""

from collections.abc import Mapping
from typing import Any

from atcontract.client.errors import Skip
from atcontract.client.exchange import Exchange
from atcontract.runner.context import Context
from atcontract.runner.contracts import variants as v
from atcontract.runner.contracts.contract import Contract
from atcontract.runner.contracts.expectations import PAGINATION
from atcontract.runner.contracts.sender import Sender

_PAGES = 3
# A listing that others are changing can look wrong once. A broken one looks wrong every time.
_ATTEMPTS = 3
_IDENTIFYING = ("uri", "did", "cid", "code", "hostname")


class Pager:
    def __init__(self, contract: Contract, sender: Sender, params: Mapping[str, Any]) -> None:
        self._field = contract.pages or ""
        self._sender = sender
        self._params = params
        self._small = contract.sampled["limit"].constraint[0]
        maxima = [
            variant.constraint[0]
            for variant in contract.accepts
            if variant.kind is v.at_maximum and variant.path == "limit"
        ]
        self._large = min([self._small * _PAGES, *maxima])

    async def first_cursor(self) -> str | None:
        cursor = (await self._page(self._small)).get("cursor")
        return cursor if isinstance(cursor, str) and cursor else None

    async def judge(self, ctx: Context) -> None:
        steady = True
        for _ in range(_ATTEMPTS):
            whole = self._items(await self._page(self._large))
            if len(whole) <= self._small:
                raise Skip("needs a listing that fills more than one page")
            walked, ended, last = await self._walk()
            shared = len(whole) if ended else min(len(whole), len(walked))
            if held := last.ok and walked[:shared] == whole[:shared]:
                break
            steady = steady and whole == self._items(await self._page(self._large))
        if not (held or steady):
            raise Skip("the listing kept changing while it was read")
        ending = f", and then {'no cursor' if last.ok else last.summary}" if ended else ""
        ctx.judge(PAGINATION, held, expected=str(whole), actual=f"{walked}{ending}", on=last)

    async def _walk(self) -> tuple[list[Any], bool, Exchange]:
        """The items of the first few pages, whether the listing ended there, and the last page."""
        walked: list[Any] = []
        page = await self._page(self._small)
        for remaining in reversed(range(_PAGES)):
            walked += self._items(page)
            cursor = page.get("cursor")
            if not (isinstance(cursor, str) and cursor):
                return walked, True, page
            if remaining:
                page = await self._page(self._small, cursor)
                if not page.ok and page.status < 502:
                    return walked, True, page
        return walked, False, page

    async def _page(self, limit: int, cursor: str | None = None) -> Exchange:
        return await self._sender.query({**self._params, "limit": limit, "cursor": cursor})

    def _items(self, page: Exchange) -> list[Any]:
        return [_identity(item) for item in page.need(list, self._field)]


def _identity(item: Any) -> Any:
    """The part of a listed item that stays the same while its details change."""
    names = (name for name in _IDENTIFYING if isinstance(item, dict) and name in item)
    return next((item[name] for name in names), item)
