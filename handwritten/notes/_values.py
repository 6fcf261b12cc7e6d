"""The requests that notes build, and the live values in them."""

from collections.abc import Awaitable, Callable
from functools import partial
from inspect import isawaitable
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from atcontract.handwritten.kit.fixtures import Hosted, hosted
from atcontract.protocol.keys import PrivateKey
from atcontract.runner.contracts.note import Build, Note, Setup
from atcontract.runner.contracts.request import Around, RequestData, Send, substitute
from atcontract.runner.dsl import Account, Context, Exchange

T = TypeVar("T")
# Gives a live value, or an awaitable of one.
Value = Callable[[Setup], Any]

public_read = partial(Note, "read", "none")
user_read = partial(Note, "read", "user")


def request(**parts: Any) -> Build:
    """Builds `RequestData` from these. Each `Value` among them is computed anew every time."""

    async def build(setup: Setup) -> RequestData:
        async def computed(value: Any) -> Any:
            value = value(setup) if callable(value) else value
            return await value if isawaitable(value) else value

        return RequestData(**await substitute(parts, computed))

    return build


def params(**values: Any) -> Build:
    return request(params=values)


def body(**values: Any) -> Build:
    return request(body=values)


no_input = request()


def of_hosted(part: Callable[[Hosted], Any]) -> Value:
    """Something of the account that the run reads from."""

    async def value(setup: Setup) -> Any:
        return part(await setup.ctx.use(hosted))

    return value


def own(name: str) -> Value:
    """An attribute of the account that the contract has leased."""

    async def value(setup: Setup) -> Any:
        return getattr(await setup.account(), name)

    return value


hosted_did = of_hosted(lambda account: account.did)
own_did = own("did")


def obtained(step: Callable[[Context, Account], Awaitable[Any]]) -> Value:
    """What a step such as asking for a mailed token gives to the leased account."""

    async def value(setup: Setup) -> Any:
        return await step(setup.ctx, await setup.account())

    return value


def once(compute: Callable[[Setup], Awaitable[T]]) -> Callable[[Setup], Awaitable[T]]:
    """For a value that no call uses up, so that all of a contract's requests can share it."""
    values: WeakKeyDictionary[Setup, T] = WeakKeyDictionary()

    async def value(setup: Setup) -> T:
        if setup not in values:
            values[setup] = await compute(setup)
        return values[setup]

    return value


def on_success(then: Callable[[Exchange], object]) -> Around:
    async def around(send: Send) -> Exchange:
        reply = await send()
        if reply.ok:
            then(reply)
        return reply

    return around


def new_key(_: Setup) -> str:
    return PrivateKey.generate("k256").public_key.did_key
