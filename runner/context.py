"""What a running check can reach."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, suppress
from functools import cached_property
from itertools import count
from random import Random
from typing import TYPE_CHECKING, TypeVar

from atcontract.client.account import Account
from atcontract.client.errors import Inconclusive, NeedsMode, NeedsOption, Skip, Unserved
from atcontract.client.exchange import Exchange
from atcontract.client.transport import latest_exchange
from atcontract.client.xrpc import Xrpc
from atcontract.runner.check import AccountKind, Fixture, Needs
from atcontract.runner.evidence import Evidence
from atcontract.runner.modes import Mode, allows
from atcontract.runner.settings import spelling

if TYPE_CHECKING:
    from atcontract.runner.run import Run

T = TypeVar("T")
_collection_numbers = count(1)


class Context(Evidence):
    def __init__(self, run: "Run", name: str, needs: Needs, declared: Collection[str] = ()) -> None:
        super().__init__(declared)
        self._run = run
        self.namespace = run.namespace
        self.directory = run.directory
        self.description = run.target.description
        self.subject = run.target.subject
        self.zone = run.transport.policy.zone
        self.loopback = run.transport.loopback
        self.secrets = run.transport.secrets
        self.serves = run.discovery.serves
        self.looks_unserved = run.discovery.looks_unserved
        self.pause_writes = run.accounts.hold
        self.account_factory = run.accounts.factory
        self.account_factory_at = run.factory_at
        self.save_credentials = run.accounts.factory.save
        self.new_handle = run.accounts.factory.signup.new_handle
        self.new_email = run.accounts.factory.signup.new_email
        self.mailbox = run.mailbox
        self.mailed_token = run.mailed_token
        self.settings = run.settings
        # The target, with no credentials.
        self.xrpc = run.xrpc
        self.fetch = run.xrpc.fetch
        self.origin = run.xrpc.origin
        self._name = name
        self._needs = needs
        self._accounts: asyncio.Task[list[Account]] | None = None
        self._leases = AsyncExitStack()
        self._holding = 0
        self._deferred = AsyncExitStack()

    @cached_property
    def random(self) -> Random:
        return Random(f"{self.settings.seed} {self._name}")

    @property
    def admin(self) -> Xrpc:
        """The target as its administrator. Change only what the run created."""
        self.need_options("admin_password")
        return self.xrpc.basic(self.settings.admin_password or "")

    def server_at(self, origin: str) -> Xrpc:
        return Xrpc(self.xrpc.transport, origin)

    def allows(self, mode: Mode) -> bool:
        return allows(self.settings.mode, mode)

    def need_mode(self, mode: Mode) -> None:
        if not self.allows(mode):
            raise NeedsMode(f"needs --mode {mode}")

    def need_options(self, *names: str) -> None:
        if "admin_password" in names:
            self.need_mode("mutate")
        if missing := [spelling(name) for name in names if not getattr(self.settings, name)]:
            raise NeedsOption(f"needs {' and '.join(missing)}")

    async def need_endpoints(self, *nsids: str) -> None:
        for nsid in nsids:
            if await self._run.discovery.serves(nsid) is False:
                raise Unserved(nsid)

    async def need_served(self, reply: Exchange) -> None:
        """Skip if a refusal is only what the server says to any method that it lacks."""
        if await self._run.discovery.looks_unserved(reply):
            raise Unserved(reply.request.nsid or "")

    async def meet_needs(self) -> None:
        if self._needs.accounts:
            self.need_mode("mutate")
        self.need_options(*self._needs.options)
        await self.need_endpoints(*self._needs.endpoints)

    def collection(self, name: str = "note") -> str:
        """A new collection in the run's namespace, emptied when the run ends."""
        return f"{self._run.namespace}.c{next(_collection_numbers)}.{name}"

    async def account(self, name: str) -> Account:
        """One of the declared accounts. The first call leases them all, exclusively."""
        needs = self._needs
        index = needs.accounts.index(name)
        if self._accounts is None:
            lease = self.lease(needs.kind, len(needs.accounts))
            self._accounts = asyncio.create_task(self._leases.enter_async_context(lease))
        return (await self._accounts)[index]

    @asynccontextmanager
    async def lease(
        self, kind: AccountKind = "any", count: int = 1
    ) -> AsyncIterator[list[Account]]:
        """Accounts for a part of a check that can be skipped. Waiting for a second lease while
        holding one from the pool can deadlock, unless the second is `fresh`."""
        self.need_mode("mutate")
        async with self._run.accounts.lease(kind, count) as accounts:
            pooled = any(map(self._run.accounts.is_pooled, accounts))
            self._holding += pooled
            try:
                yield accounts
            finally:
                self._holding -= pooled

    async def new_account(self) -> Account:
        """A `fresh` account. Nobody else ever gets it, so it needs no lease."""
        async with self.lease("fresh") as (account,):
            return account

    async def release(self) -> None:
        """Hand the declared accounts back early, as before a wait on the stream."""
        await self._leases.aclose()

    async def use(self, shared: Fixture[T]) -> T:
        if shared.requires.accounts and self._holding and not self._run.has_built(shared):
            raise RuntimeError("use a fixture that needs accounts before leasing any")
        return await self._run.build(shared)

    def defer(self, undo: Callable[[], Awaitable[object]]) -> None:
        """Run this when the check ends, however it ends, while its accounts are still leased."""
        self._deferred.push_async_callback(quietly, undo)

    async def enter(self, resource: AbstractAsyncContextManager[T]) -> T:
        """Keep a socket or the like open until the check ends, or for a fixture, the run."""
        entered = await resource.__aenter__()
        self.defer(lambda: resource.__aexit__(None, None, None))
        return entered

    async def gather(self, *parts: Awaitable[object]) -> None:
        """Run independent parts at once. One that stops short does not stop the others."""

        async def attempt(part: Awaitable[object]) -> None:
            latest_exchange.set(None)
            with self.attempt():
                await part

        outcomes = await asyncio.gather(*map(attempt, parts), return_exceptions=True)
        for outcome in outcomes:
            if isinstance(outcome, BaseException):
                raise outcome

    async def close(self) -> None:
        try:
            await self._deferred.aclose()
        finally:
            await self.release()


async def quietly(undo: Callable[[], Awaitable[object]]) -> None:
    """An undoing that stops short changes no verdict."""
    with suppress(Skip, Inconclusive):
        await undo()
