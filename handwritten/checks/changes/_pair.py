"""Two accounts that the checks take turns with: one to change, and one to watch."""

import asyncio
from dataclasses import dataclass, field

from atcontract.client.endpoints import GET_SESSION
from atcontract.handwritten.kit.accounts import sign_in_anew
from atcontract.handwritten.kit.sessions import get_session, refresh
from atcontract.runner.dsl import Account, Context, Exchange, fixture, should

UNTOUCHED = should(
    "others-untouched",
    "Another account keeps its handle, address, status, password and sessions.",
    cites="ACCT-27",
)
_SHOWN = ("did", "handle", "email", "emailConfirmed", "active", "status")


@dataclass
class Pair:
    """Alice is changed, and Bob is watched."""

    alice: Account
    bob: Account
    # The first use of each token that Bob's signup gave.
    first_read: Exchange
    first_refresh: Exchange
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def bobs_session(self) -> dict[str, object]:
        """What getSession shows of Bob."""
        self.first_read.require()
        (reply := await self.bob.xrpc.query(GET_SESSION)).require_server()
        return {"outcome": reply.outcome} | {name: reply.get(name) for name in _SHOWN}

    async def refresh_bob(self, ctx: Context) -> Exchange:
        self.first_refresh.require()
        if (renewed := await refresh(ctx, self.bob.refresh_token)).ok:
            self.bob.adopt(renewed)
        else:
            # Or the next check would take the blame.
            await sign_in_anew(self.bob)
        return renewed


@fixture()
async def shared_pair(ctx: Context) -> Pair:
    alice, bob = await ctx.new_account(), await ctx.new_account()
    read = await get_session(ctx, bob.access_token)
    if (renewed := await refresh(ctx, bob.refresh_token)).ok:
        bob.adopt(renewed)
    return Pair(alice, bob, read, renewed)


async def take_turn(ctx: Context) -> tuple[Account, Account, Pair]:
    """Alice and Bob, whom no other check uses until this one ends."""
    pair = await ctx.use(shared_pair)
    await ctx.enter(pair.turn)
    return pair.alice, pair.bob, pair
