"""Accounts for the contracts that change an address, a password, an identity or a status."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Literal

from atcontract.client.account import create_session
from atcontract.client.endpoints import GET_SESSION
from atcontract.handwritten.notes._values import on_success
from atcontract.runner.contracts.note import Build, Lease, Setup
from atcontract.runner.contracts.request import Around, RequestData
from atcontract.runner.dsl import Account, AccountKind, Context, Exchange, Skip, fixture


def shared_account(otherwise: AccountKind = "fresh") -> Lease:
    """One new account that several contracts take in turn, as each account is a permanent DID."""

    @fixture()
    async def spare(ctx: Context) -> tuple[Account, asyncio.Lock]:
        return await ctx.new_account(), asyncio.Lock()

    @asynccontextmanager
    async def lease(ctx: Context) -> AsyncIterator[Account]:
        try:
            account, turn = await ctx.use(spare)
        except Skip:
            if otherwise == "fresh":
                raise
            async with ctx.lease(otherwise) as (account,):
                yield account
        else:
            async with turn:
                yield account

    return lease


# A lost password could lock a user out, so a supplied account is never used for it.
PASSWORD = shared_account()
EMAIL = shared_account(otherwise="dedicated")
IDENTITY = shared_account(otherwise="dedicated")
STATUS = shared_account(otherwise="dedicated")


def changing(setup: Setup, account: Account, name: str, value: str) -> Around:
    """For `RequestData.around`: once a call succeeds, the account's `name` is `value`."""

    def remember(_: Exchange) -> None:
        setattr(account, name, value)
        setup.ctx.save_credentials(account)

    return on_success(remember)


def setting(name: Literal["email", "handle"], did_field: str | None = None) -> Build:
    """A call that gives the leased account a new email address or handle."""

    async def build(setup: Setup) -> RequestData:
        account = await setup.account()
        value = setup.ctx.new_email() if name == "email" else setup.ctx.new_handle()
        form = {did_field: account.did, name: value} if did_field else {name: value}
        return RequestData(body=form, around=changing(setup, account, name, value))

    return build


async def same_password(setup: Setup) -> str:
    """Setting even the same password may end its sessions, so it signs in again afterwards."""
    account = await setup.account()

    async def sign_in() -> None:
        if not (await account.xrpc.query(GET_SESSION)).ok:
            account.adopt(await create_session(account.server, account.did, account.password))

    setup.defer_once(sign_in)
    return account.password
