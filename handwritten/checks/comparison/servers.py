"""The two servers of a comparison. A scenario is written once, and played on either."""

import asyncio
from collections.abc import Awaitable, Callable, Collection
from contextlib import AsyncExitStack
from dataclasses import dataclass
from typing import Generic, TypeVar

from atcontract.client.firehose import Firehose, open_firehose
from atcontract.client.xrpc import Xrpc
from atcontract.handwritten.kit.fixtures import Hosted, choose_hosted, hosted, hosted_with_blob
from atcontract.handwritten.kit.stream import stream
from atcontract.protocol.text import shorten
from atcontract.runner.dsl import (
    Account,
    AccountFactory,
    AccountKind,
    Context,
    Exchange,
    Skip,
    fixture,
    quietly,
)

T = TypeVar("T")


@dataclass(frozen=True)
class Observation:
    """One thing that a server did, in words that hold no DID, CID or time."""

    value: str
    on: Exchange | None = None
    # Other values that the specification itself calls for.
    permitted: Collection[str] = ()


class ComparedServer:
    """The server that a scenario is played on, and what was observed there.

    It is the target, or the one named by --oracle, which the run's mode binds just the same.
    """

    def __init__(self, ctx: Context, *, oracle: bool = False) -> None:
        self.xrpc = _oracle(ctx) if oracle else ctx.xrpc
        self.observations: dict[str, Observation] = {}
        self.collection = ctx.collection
        self._ctx = ctx
        self._oracle = oracle
        self._held = AsyncExitStack()

    async def hosted(self, *, with_blob: bool = False) -> Hosted:
        """An account to read. Ask for it before taking an `account`."""
        on_target = hosted_with_blob if with_blob else hosted
        return await self._ctx.use(_oracle_hosted if self._oracle else on_target)

    async def firehose(self) -> Firehose:
        return await self._ctx.use(_oracle_stream if self._oracle else stream)

    async def factory(self) -> AccountFactory:
        return await self._ctx.use(_oracle_factory) if self._oracle else self._ctx.account_factory

    async def account(self, kind: AccountKind = "any") -> Account:
        """It is this scenario's alone until `release`."""
        if not self._oracle:
            (account,) = await self._held.enter_async_context(self._ctx.lease(kind))
        elif kind in ("fresh", "dedicated"):
            account = await (await self.factory()).create()
        else:
            account, turn = await self._ctx.use(_oracle_account)
            await self._held.enter_async_context(turn)
        return account

    async def use(self, steps: "SharedSteps[T]") -> T:
        return await self._ctx.use(steps.on_oracle if self._oracle else steps.on_target)

    def defer(self, undo: Callable[[], Awaitable[object]]) -> None:
        self._held.push_async_callback(quietly, undo)

    async def need_served(self, reply: Exchange) -> None:
        if not self._oracle:
            await self._ctx.need_served(reply)

    async def release(self) -> None:
        """Undo what was deferred, and hand the account back."""
        await self._held.aclose()

    async def play(self, steps: Callable[["ComparedServer"], Awaitable[T]]) -> T:
        try:
            return await steps(self)
        finally:
            await self.release()

    def compare(
        self, aspect: str, value: str | bool, on: Exchange, permitted: Collection[str] = ()
    ) -> None:
        """Hold what the server did against the reference. A 5xx is left to the contracts."""
        if on.status < 500:
            words = shorten(value, 120) if isinstance(value, str) else "yes" if value else "no"
            self.observations[aspect] = Observation(words, on, permitted)

    def compare_outcome(self, aspect: str, reply: Exchange) -> None:
        """For where it matters whether a request works, and not how it is refused."""
        self.compare(aspect, "accepted" if reply.ok else "refused", reply)

    async def compare_tolerance(
        self, aspect: str, reply: Exchange, control: Callable[[], Awaitable[Exchange]]
    ) -> None:
        """The outcome of an unusual request. If the plain one fails too, that is another fault."""
        if not reply.ok:
            (await control()).require()
        self.compare_outcome(aspect, reply)

    def compare_fields(self, name: str, reply: Exchange, *fields: str) -> None:
        """Which of the fields that a lexicon leaves optional are there."""
        reply.require()
        present = [each for each in fields if reply.get(*each.split(".")) is not None]
        self.compare(f"optional fields of {name}", ", ".join(present) or "none", reply)


class SharedSteps(Generic[T]):
    """Steps that several scenarios look at. They are played once a run on each server."""

    def __init__(self, steps: Callable[[ComparedServer], Awaitable[T]]) -> None:
        self.on_target = fixture()(lambda ctx: ComparedServer(ctx).play(steps))
        self.on_oracle = fixture()(lambda ctx: ComparedServer(ctx, oracle=True).play(steps))


def _oracle(ctx: Context) -> Xrpc:
    return ctx.server_at(ctx.settings.oracle or "")


@fixture()
async def _oracle_hosted(ctx: Context) -> Hosted:
    if (found := await choose_hosted(ctx, _oracle(ctx))) and found.records:
        return found
    raise Skip("needs a hosted account with a record")


@fixture()
async def _oracle_stream(ctx: Context) -> Firehose:
    return await ctx.enter(open_firehose(_oracle(ctx), ctx.settings.timeout))


@fixture()
async def _oracle_factory(ctx: Context) -> AccountFactory:
    return await ctx.account_factory_at("oracle")


@fixture()
async def _oracle_account(ctx: Context) -> tuple[Account, asyncio.Lock]:
    factory = await ctx.use(_oracle_factory)
    return await factory.reuse() or await factory.create(reusable=True), asyncio.Lock()
