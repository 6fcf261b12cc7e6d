"""Leases accounts to checks."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from atcontract.client.account import Account, confirm_owner, create_session
from atcontract.client.errors import Inconclusive, Skip
from atcontract.client.tasks import cancel_all
from atcontract.runner.check import AccountKind
from atcontract.runner.settings import Settings
from atcontract.target.factory import AccountFactory

POOL_ON_LOOPBACK = 8
POOL_ELSEWHERE = 3


def signup_ruled_out(settings: Settings) -> str | None:
    if settings.identifier and not (settings.invite_code or settings.admin_password):
        return (
            "with a supplied account, the run creates others only if "
            "ATCONTRACT_INVITE_CODE or ATCONTRACT_ADMIN_PASSWORD is set too"
        )
    return None


class Pool:
    def __init__(self, settings: Settings, factory: AccountFactory, namespace: str) -> None:
        self.factory = factory
        # Why the run got no account at all.
        self.problem: str | None = None
        self._settings = settings
        self._namespace = namespace
        self._loopback = factory.server.transport.loopback
        self._supplied: Account | None = None
        self._created: list[Account] = []
        self._busy: set[Account] = set()
        self._changed = asyncio.Condition()
        self._opening: asyncio.Task[None] | None = None
        self._growing = asyncio.Lock()
        self._no_signup = signup_ruled_out(settings)

    @asynccontextmanager
    async def lease(self, kind: AccountKind, count: int) -> AsyncIterator[list[Account]]:
        await self._opened()
        if self.problem:
            raise Skip("needs an account, and the run could not get one")
        if kind in ("fresh", "dedicated") and not self._why_not_fresh():
            yield [await self.factory.create() for _ in range(count)]
            return
        candidates = await self._candidates(kind, count)
        async with self._taken(candidates, count) as accounts:
            yield accounts

    @asynccontextmanager
    async def hold(self, did: str) -> AsyncIterator[None]:
        """Keep the run's own checks from writing to a repository, if any of them could."""
        if self._settings.identifier and self._settings.mode != "readonly":
            # The supplied account is not known to be ours until it has signed in.
            await self._opened()
        ours = [account for account in self._pooled if account.did == did]
        async with self._taken(ours, len(ours)):
            yield

    def is_pooled(self, account: Account) -> bool:
        return account in self._pooled

    async def close(self) -> list[str]:
        """Remove what the run made, and describe what remains."""
        if self._opening:
            await cancel_all(self._opening)
        leftovers = await self.factory.close()
        if account := self._supplied:
            try:
                await account.purge(f"{self._namespace}.")
            except (Skip, Inconclusive) as problem:
                leftovers.append(
                    f"records under {self._namespace} on {account.handle}: {problem}; "
                    "`atcontract cleanup` removes them"
                )
            await account.sign_out()
        return leftovers

    @property
    def _pooled(self) -> list[Account]:
        return [self._supplied, *self._created] if self._supplied else self._created

    async def _opened(self) -> None:
        if self._opening is None:
            self._opening = asyncio.create_task(self._open())
        await asyncio.shield(self._opening)

    async def _open(self) -> None:
        settings = self._settings
        try:
            if settings.identifier and settings.password:
                self._supplied = await sign_in_supplied(self.factory, settings, self._namespace)
            else:
                await self._grow(1)
                if not self._created:
                    self.problem = (
                        f"{self._no_signup}, or supply an account with ATCONTRACT_IDENTIFIER "
                        "and ATCONTRACT_PASSWORD"
                    )
        except (Skip, Inconclusive) as problem:
            self.problem = str(problem)

    def _why_not_fresh(self) -> str | None:
        if not self._loopback and self._settings.mode != "lifecycle":
            return "each leaves a permanent DID, so on a remote server that takes --mode lifecycle"
        return self._no_signup

    async def _candidates(self, kind: AccountKind, count: int) -> list[Account]:
        supplied = self._supplied
        suits = supplied and kind != "fresh" and (kind == "any" or supplied.disposable)
        spare = [supplied] if supplied and suits else []
        if count <= len(spare):
            return spare
        if kind in ("fresh", "dedicated"):
            raise Skip(f"needs a new account: {self._why_not_fresh()}")
        await self._grow(count)
        if len(self._created) >= count:
            return self._created
        if len(self._created) + len(spare) >= count:
            return self._created + spare
        wanted = "a second account" if count > 1 else "--disposable-account, or a new account"
        raise Skip(f"needs {wanted}: {self._no_signup}")

    async def _grow(self, count: int) -> None:
        """Add accounts while too few are idle, up to the pool's size."""
        size = POOL_ON_LOOPBACK if self._loopback else POOL_ELSEWHERE
        async with self._growing:
            while len(self._created) < size and len(set(self._created) - self._busy) < count:
                if self._no_signup:
                    return
                try:
                    account = await self.factory.reuse() or await self.factory.create(reusable=True)
                except Skip as problem:
                    self._no_signup = str(problem)
                    return
                self._created.append(account)
                async with self._changed:
                    self._changed.notify_all()

    @asynccontextmanager
    async def _taken(self, candidates: list[Account], count: int) -> AsyncIterator[list[Account]]:
        def idle() -> list[Account]:
            return [account for account in candidates if account not in self._busy]

        async with self._changed:
            await self._changed.wait_for(lambda: len(idle()) >= count)
            accounts = idle()[:count]
            self._busy.update(accounts)
        try:
            yield accounts
        finally:
            self._busy.difference_update(accounts)
            async with self._changed:
                self._changed.notify_all()


async def sign_in_supplied(factory: AccountFactory, settings: Settings, namespace: str) -> Account:
    identifier, password = (settings.identifier or "").lstrip("@"), settings.password or ""
    session = await create_session(factory.server, identifier, password)
    if not session.ok:
        raise Skip(
            f"signing in as {identifier} got {session.summary}; check ATCONTRACT_IDENTIFIER and "
            "ATCONTRACT_PASSWORD (with two-factor sign-in, use an app password)"
        )
    account = Account.from_session(factory.server, session, password, namespace)
    if settings.disposable_account and account.did != identifier:
        await confirm_owner(factory.server, account.did, identifier, password)
    account.disposable = settings.disposable_account
    return account
