"""What a running check can reach."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import count
from random import Random
from typing import Any, TypeVar

from atcontract.client.account import Account
from atcontract.client.errors import Inconclusive, Skip, Unserved
from atcontract.client.exchange import Exchange
from atcontract.client.tasks import cancel_all
from atcontract.client.transport import latest_exchange
from atcontract.client.work import Work, current_work
from atcontract.client.xrpc import Xrpc
from atcontract.runner.check import AccountKind, Fixture, Needs
from atcontract.runner.evidence import Evidence, is_lost_write
from atcontract.runner.needs import need_mode, need_options
from atcontract.settings import Settings
from atcontract.target.discovery import Discovery
from atcontract.target.modes import Mode, allows
from atcontract.target.reserves import using_the_reserve
from atcontract.target.target import Target

T = TypeVar("T")
_collection_numbers = count(1)


@dataclass(eq=False)
class _Built:
    fixture: Fixture[Any]
    context: "Context"
    task: asyncio.Task[Any]
    outdated: bool = False


class Run:
    """What the checks of one run share: the target, its endpoints, and the fixtures."""

    def __init__(self, target: Target[Settings], discovery: Discovery) -> None:
        self.settings = target.settings
        self.target = target
        self.discovery = discovery
        # The addresses, without a query, that have answered with success.
        self.succeeded: set[str] = set()
        self._latest: dict[Fixture[Any], _Built] = {}
        self._in_order: list[_Built] = []

    def has_built(self, fixture: Fixture[Any]) -> bool:
        built = self._latest.get(fixture)
        return built is not None and built.task.done() and not built.outdated

    def build(self, fixture: Fixture[Any]) -> _Built:
        async def build() -> Any:
            latest_exchange.set(None)
            current_work.set(Work(fixture.build.__name__))
            try:
                await context.meet_needs()
                return await fixture.build(context)
            finally:
                await context.release()

        if fixture not in self._latest or self._latest[fixture].outdated:
            context = Context(self, fixture.build.__name__, fixture.requires)
            self._latest[fixture] = _Built(fixture, context, asyncio.create_task(build()))
            self._in_order.append(self._latest[fixture])
        return self._latest[fixture]

    async def close(self) -> None:
        await cancel_all(*(built.task for built in self._in_order))
        await self.discovery.close()
        await self.target.transport.begin_clean_up()
        for built in reversed(self._in_order):
            await built.context.close()


class Context(Evidence):
    """A running check's view of the target, and the place where it judges what it sees."""

    def __init__(self, run: Run, name: str, needs: Needs, declared: Collection[str] = ()) -> None:
        super().__init__(declared)
        target, transport = run.target, run.target.transport
        self.settings = run.settings
        self.need_mode = partial(need_mode, run.settings)
        self.need_options = partial(need_options, run.settings)
        # The address, and what a development server on a plain local port calls itself.
        self.origin, self.own_origin = target.origin, target.own_origin
        # The target, with no credentials.
        self.xrpc = target.xrpc
        self.fetch = target.xrpc.fetch
        # The answer to describeServer, and the DID that the user named, if any.
        self.description, self.subject = target.location.description, target.location.subject
        self.directory, self.private_directory = target.directory, target.private_directory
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
        self._used: list[_Built] = []
        self._deferred = AsyncExitStack()

    @cached_property
    def random(self) -> Random:
        return Random(f"{self.settings.seed} {self._name}")

    @property
    def admin(self) -> Xrpc:
        """The target as its administrator. Change only what the run created."""
        self.need_options("admin_password")
        return self.account_factory.signup.admin.xrpc

    def server_at(self, origin: str) -> Xrpc:
        return Xrpc(self.xrpc.transport, origin)

    def allows(self, mode: Mode) -> bool:
        return allows(self.settings.mode, mode)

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
        self._used.append(built := self._run.build(shared))
        value: T = await asyncio.shield(built.task)
        return value

    async def refresh_fixtures(self) -> bool:
        """Have each fixture that this used built anew if it is out of date, and say if any is."""
        for built in set(self._used):
            if built.task.done() and not built.outdated and await _is_outdated(built):
                built.outdated = True
        return any(built.outdated for built in self._used)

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


async def _is_outdated(built: _Built) -> bool:
    if await built.context.refresh_fixtures() or built.context.lost_write:
        return True
    if failure := built.task.exception():
        return is_lost_write(failure)
    with suppress(Skip, Inconclusive):
        changed = built.fixture.changed
        return changed is not None and await changed(built.context, built.task.result())
    return False


async def quietly(undo: Callable[[], Awaitable[object]]) -> None:
    """An undoing that stops short changes no verdict."""
    with suppress(Skip, Inconclusive), using_the_reserve():
        await undo()
