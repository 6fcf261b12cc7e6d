"""Whether following cursors gives what one large page gives."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from atcontract.client.errors import Skip
from atcontract.client.listing import Listing, agrees_with, read_listing
from atcontract.client.xrpc import Xrpc
from atcontract.runner.context import Context
from atcontract.runner.contracts import variants as v
from atcontract.runner.contracts.contract import Contract
from atcontract.runner.contracts.expectations import PAGINATION

_PAGES = 3
# A listing that others are changing can look wrong once. A broken one looks wrong every time.
_ATTEMPTS = 5
# After a first attempt, so many pages, to get past the items that come and go.
_MORE_PAGES = 8
_IDENTIFYING = ("uri", "did", "cid", "code", "hostname")


async def judge_paging(
    ctx: Context, contract: Contract, caller: Xrpc, params: Mapping[str, Any]
) -> None:
    small = contract.sampled["limit"].constraint[0]
    maxima = [e for e in contract.accepts if e.kind is v.at_maximum and e.path == "limit"]

    async def read(size: int, pages: int) -> tuple[list[Any], Listing]:
        limit = min([small * size, *(each.constraint[0] for each in maxima)])
        limited, field = {**params, "limit": limit}, contract.pages or ""
        listing = await read_listing(caller, contract.nsid, limited, field, max_pages=pages)
        return [_identity(item) for item in listing.items], listing

    outcomes: list[bool | None] = []
    while len(outcomes) < _ATTEMPTS and True not in outcomes:
        pages = _MORE_PAGES if outcomes else _PAGES
        whole = (await read(pages, 1))[0]
        if len(whole) <= small:
            raise Skip("needs a listing that fills more than one page")
        walked, walk = await read(1, pages)
        agrees = partial(agrees_with, walked, ended=walk.ended, before=whole)
        outcome = not walk.refusal and agrees(after=whole)
        if not (outcome or walk.refusal):
            outcome = agrees(after=(await read(pages, 1))[0])
        outcomes.append(outcome)
    if not (held := True in outcomes) and outcomes.count(False) < _ATTEMPTS - 1:
        raise Skip("the listing kept changing, or its small pages brought too few items")
    ending = walk.refusal.summary if walk.refusal else "no cursor" if walk.ended else "a cursor"
    actual, last = f"{walked}, and then {ending}", walk.refusal or walk.pages[-1]
    ctx.judge(PAGINATION, held, expected=str(whole), actual=actual, on=last)


def _identity(item: Any) -> Any:
    """The part of a listed item that stays the same while its details change."""
    names = (name for name in _IDENTIFYING if isinstance(item, dict) and name in item)
    return next((item[name] for name in names), item)
