"""Whether following cursors gives what one large page gives."""

from collections.abc import Mapping
from typing import Any

from atcontract.client.errors import Skip
from atcontract.client.listing import Listing, read_listing
from atcontract.client.xrpc import Xrpc
from atcontract.runner.context import Context
from atcontract.runner.contracts import variants as v
from atcontract.runner.contracts.contract import Contract
from atcontract.runner.contracts.expectations import PAGINATION

_PAGES = 3
# A listing that others are changing can look wrong once. A broken one looks wrong every time.
_ATTEMPTS = 3
_IDENTIFYING = ("uri", "did", "cid", "code", "hostname")


async def judge_paging(
    ctx: Context, contract: Contract, caller: Xrpc, params: Mapping[str, Any]
) -> None:
    small = contract.sampled["limit"].constraint[0]
    maxima = [e for e in contract.accepts if e.kind is v.at_maximum and e.path == "limit"]
    large = min([small * _PAGES, *(each.constraint[0] for each in maxima)])

    async def read(limit: int, pages: int) -> tuple[list[Any], Listing]:
        limited, field = {**params, "limit": limit}, contract.pages or ""
        listing = await read_listing(caller, contract.nsid, limited, field, max_pages=pages)
        return [_identity(item) for item in listing.items], listing

    steady = True
    for _ in range(_ATTEMPTS):
        whole = (await read(large, 1))[0]
        if len(whole) <= small:
            raise Skip("needs a listing that fills more than one page")
        walked, walk = await read(small, _PAGES)
        shared = len(whole) if walk.ended else min(len(whole), len(walked))
        if held := not walk.refusal and walked[:shared] == whole[:shared]:
            break
        steady = steady and whole == (await read(large, 1))[0]
    if not (held or steady):
        raise Skip("the listing kept changing while it was read")
    ending = walk.refusal.summary if walk.refusal else "no cursor" if walk.ended else "a cursor"
    actual, last = f"{walked}, and then {ending}", walk.refusal or walk.pages[-1]
    ctx.judge(PAGINATION, held, expected=str(whole), actual=actual, on=last)


def _identity(item: Any) -> Any:
    """The part of a listed item that stays the same while its details change."""
    names = (name for name in _IDENTIFYING if isinstance(item, dict) and name in item)
    return next((item[name] for name in names), item)
