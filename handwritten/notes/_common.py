"""What the notes of several namespaces build their requests from."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

from atcontract.client.account import create_session
from atcontract.client.endpoints import GET_SESSION
from atcontract.handwritten.kit.fixtures import hosted
from atcontract.runner.check import AccountKind
from atcontract.runner.contracts.note import Around, Build, Call, Lease, Scene, Send
from atcontract.runner.contracts.values import VALID_FORMATS
from atcontract.runner.dsl import Account, Context, Exchange, Skip, fixture

NOBODY = VALID_FORMATS["did"]
NO_SUCH_CID = VALID_FORMATS["cid"]
NO_SUCH_BLOB = "bafkreigbtj4x7ip5legnfznufuopl4sg4knzc2cof6duas4b3q2fy6swua"


def fixed(**parts: Any) -> Build:
    async def build(scene: Scene) -> Call:
        return Call(**parts)

    return build


plain = fixed()


def hosted_as(parameter: str) -> Build:
    """A query about the account that the run reads from."""

    async def build(scene: Scene) -> Call:
        return Call({parameter: (await scene.ctx.use(hosted)).did})

    return build


def account_as(field: str, **others: Any) -> Build:
    """A procedure about the scene's own account."""

    async def build(scene: Scene) -> Call:
        return Call(body={field: (await scene.account()).did, **others})

    return build


def on_success(then: Callable[[Exchange], object]) -> Around:
    async def around(send: Send) -> Exchange:
        reply = await send()
        if reply.ok:
            then(reply)
        return reply

    return around


def shared_account(otherwise: AccountKind = "fresh") -> Lease:
    """One new account for several contracts in turn, since each leaves a permanent DID."""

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


# A lost password or address could lock a user out, so a supplied account is never used for them.
EMAIL_ACCOUNT = shared_account()
PASSWORD_ACCOUNT = shared_account()
IDENTITY_ACCOUNT = shared_account(otherwise="dedicated")
STATUS_ACCOUNT = shared_account(otherwise="dedicated")


def new_key() -> str:
    from atcontract.protocol.keys import PrivateKey

    return PrivateKey.generate("k256").public_key.did_key


def changing(scene: Scene, account: Account, name: str, value: str) -> Around:
    """For `Call.around`: once a call succeeds, the account's `name` is `value`."""

    def remember(_: Exchange) -> None:
        setattr(account, name, value)
        scene.ctx.save_credentials(account)

    return on_success(remember)


async def password_account(scene: Scene) -> Account:
    """Setting a password may end its sessions, so it signs in again for the clean-up."""
    account = await scene.account()

    async def sign_in() -> None:
        if not (await account.xrpc.query(GET_SESSION)).ok:
            account.adopt(await create_session(account.server, account.did, account.password))

    if scene.first_time():
        scene.ctx.defer(sign_in)
    return account
