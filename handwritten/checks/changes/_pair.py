"""Two accounts that the checks take turns with: one to change, and one to watch."""

import asyncio
from dataclasses import dataclass, field

from atcontract.client.account import create_session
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


@fixture()
async def pair(ctx: Context) -> Pair:
    alice, bob = await ctx.new_account(), await ctx.new_account()
    read = await get_session(ctx, bob.access_token)
    if (renewed := await refresh(ctx, bob.refresh_token)).ok:
        bob.adopt(renewed)
    return Pair(alice, bob, read, renewed)


async def sign_in_anew(account: Account) -> Exchange:
    """The account carries on with the new session, if there is one."""
    if (login := await create_session(account.server, account.did, account.password)).ok:
        account.adopt(login)
    return login


@dataclass
class Onlooker:
    """Bob as he was when the check began. It judges `UNTOUCHED`."""

    ctx: Context
    accounts: Pair
    before: Exchange

    async def expect_same(self, after: str) -> None:
        now = await get_session(self.ctx, self.accounts.bob.access_token)
        if self.ctx.expect_ok(UNTOUCHED.id, now, note=f"getSession after {after}"):
            was, shown = ({name: it.get(name) for name in _SHOWN} for it in (self.before, now))
            self.ctx.expect(UNTOUCHED.id, shown, equals=was, on=now, note=f"after {after}")

    async def expect_session(self, after: str) -> None:
        bob = self.accounts.bob
        if not self.accounts.first_refresh.ok:
            return
        renewed, note = (
            await refresh(self.ctx, bob.refresh_token),
            f"refreshing after {after}",
        )
        if self.ctx.expect_ok(UNTOUCHED.id, renewed, note=note):
            bob.adopt(renewed)
        else:
            # Or the next check would take the blame.
            await sign_in_anew(bob)

    async def expect_password(self, after: str) -> None:
        login = await sign_in_anew(self.accounts.bob)
        self.ctx.expect_ok(UNTOUCHED.id, login, note=f"signing in after {after}")


async def take_turn(ctx: Context) -> tuple[Account, Account, Onlooker]:
    """Alice and Bob, whom no other check uses until this one ends."""
    accounts = await ctx.use(pair)
    await ctx.enter(accounts.turn)
    before = (await get_session(ctx, accounts.bob.access_token)).require()
    return accounts.alice, accounts.bob, Onlooker(ctx, accounts, before)
