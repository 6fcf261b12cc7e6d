"""What a running check can reach."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, suppress
from functools import cached_property
from itertools import count
from random import Random
from typing import Any, TypeVar

from atcontract.client.account import Account
from atcontract.client.errors import Inconclusive, NeedsMode, NeedsOption, Skip, Unserved
from atcontract.client.exchange import Exchange
from atcontract.client.tasks import cancel_all
from atcontract.client.transport import latest_exchange
from atcontract.client.xrpc import Xrpc
from atcontract.runner.check import AccountKind, Fixture, Needs
from atcontract.runner.evidence import Evidence
from atcontract.runner.settings import Settings, spelling
from atcontract.target.discovery import Discovery
from atcontract.target.modes import Mode, allows
from atcontract.target.target import Target

T = TypeVar("T")
_collection_numbers = count(1)


class Run:
    """What the checks of one run share: the target, its endpoints, and the fixtures."""

    def __init__(self, settings: Settings, target: Target, discovery: Discovery) -> None:
        self.settings = settings
        self.target = target
        self.discovery = discovery
        self._fixtures: dict[Fixture[Any], tuple[Context, asyncio.Task[Any]]] = {}

    def has_built(self, fixture: Fixture[Any]) -> bool:
        return fixture in self._fixtures and self._fixtures[fixture][1].done()

    async def build(self, fixture: Fixture[T]) -> T:
        async def build() -> T:
            latest_exchange.set(None)
            try:
                await context.meet_needs()
                return await fixture.build(context)
            finally:
                await context.release()

        if fixture not in self._fixtures:
            context = Context(self, fixture.build.__name__, fixture.requires)
            self._fixtures[fixture] = context, asyncio.create_task(build())
        value: T = await asyncio.shield(self._fixtures[fixture][1])
        return value

    async def close(self) -> None:
        await cancel_all(*(task for _, task in self._fixtures.values()))
        await self.discovery.close()
        await self.target.transport.begin_clean_up()
        for context, _ in reversed(list(self._fixtures.values())):
            await context.close()


class Context(Evidence):
    """A running check's view of the target, and the place where it judges what it sees."""

    def __init__(self, run: Run, name: str, needs: Needs, declared: Collection[str] = ()) -> None:
        super().__init__(declared)
        target, transport = run.target, run.target.transport
        self.settings = run.settings
        self.origin = target.origin
        # The target, with no credentials.
        self.xrpc = target.xrpc
        self.fetch = target.xrpc.fetch
        # The answer to describeServer, and the DID that the user named, if any.
        self.description, self.subject = target.description, target.subject
        self.directory = target.directory
        self.zone, self.loopback = transport.policy.zone, transport.loopback
        self.secrets = transport.secrets
        # The NSID prefix of the run's own collections.
        self.namespace = target.namespace
        self.serves, self.looks_unserved = run.discovery.serves, run.discovery.looks_unserved
        self.pause_writes = target.pool.pause_writes
        self.account_factory, self.account_factory_at = target.factory, target.factory_at
        self.new_handle = target.factory.signup.new_handle
        self.new_email = target.factory.signup.new_email
        self.save_credentials = target.factory.save
        self.mailbox, self.mailed_token = target.mail.mailbox, target.mail.token
        self._run = run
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
            if await self.serves(nsid) is False:
                raise Unserved(nsid)

    async def need_served(self, reply: Exchange) -> None:
        """Skip if a refusal is only what the server says to any method that it lacks."""
        if await self.looks_unserved(reply):
            raise Unserved(reply.request.nsid or "")

    async def meet_needs(self) -> None:
        if self._needs.accounts:
            self.need_mode("mutate")
        self.need_options(*self._needs.options)
        await self.need_endpoints(*self._needs.endpoints)

    def collection(self, name: str = "note") -> str:
        """A new collection in the run's namespace, emptied when the run ends."""
        return f"{self.namespace}.c{next(_collection_numbers)}.{name}"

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
        async with self._run.target.pool.lease(kind, count) as accounts:
            pooled = any(map(self._run.target.pool.is_shared, accounts))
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
