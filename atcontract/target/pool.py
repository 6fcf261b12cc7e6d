"""The accounts that a run shares out: those that the user supplied, and new ones."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from copy import copy
from typing import Literal

from atcontract.client.account import Account, confirm_owner, create_session
from atcontract.client.endpoints import CREATE_ACCOUNT
from atcontract.client.errors import (
    BrokenPrerequisite,
    Dropped,
    GatewayError,
    Inconclusive,
    NeedsMode,
    NeedsOption,
    Skip,
    Unserved,
)
from atcontract.client.tasks import cancel_all
from atcontract.target.discovery import Discovery
from atcontract.target.factory import AccountFactory
from atcontract.target.removal import delete_listed, failure_of
from atcontract.target.restore import Original
from atcontract.target.settings import Login, TargetSettings

# any:        perhaps the user's own account, so only valid writes to `ctx.collection()`
# login:      the same, but with no write to its repository, so the user's own need not be held
# disposable: may take invalid writes, real collections, app passwords and preferences
# dedicated:  may change handle, address or status; new if possible, else the user's disposable
#             one, which is then put back as it was
# fresh:      new and empty, never used again, and may be deleted
AccountKind = Literal["any", "login", "disposable", "dedicated", "fresh"]
_SIZE_WITH_PRIVATE_DIRECTORY = 8
_SIZE_WITH_PUBLIC_DIRECTORY = 3
_SIGNUP_TRIES = 3


class Pool:
    """Signs accounts in, or creates them, when they are first needed."""

    def __init__(
        self, settings: TargetSettings, factory: AccountFactory, logins: Sequence[Login]
    ) -> None:
        # Why the run got no account at all.
        self.problem: str | None = None
        self._settings = settings
        self._factory = factory
        self._logins = logins
        self._discovery = Discovery(factory.server, {CREATE_ACCOUNT: "procedure"})
        private = factory.consent.private
        self._size = _SIZE_WITH_PRIVATE_DIRECTORY if private else _SIZE_WITH_PUBLIC_DIRECTORY
        self._supplied: list[Account] = []
        self._originals: dict[Account, Original] = {}
        self._created: list[Account] = []
        self._busy: set[Account] = set()
        # By DID, as a supplied account can be read before it has signed in.
        self._readers: Counter[str] = Counter()
        self._changed = asyncio.Event()
        self._opening: asyncio.Task[None] | None = None
        self._growing = asyncio.Lock()
        if logins and not (settings.invite_code or settings.admin_password):
            factory.ruled_out = NeedsOption(
                "needs a new account: with a supplied account, the run creates others only if "
                "ATCONTRACT_INVITE_CODE or ATCONTRACT_ADMIN_PASSWORD is set too"
            )
        self._no_signup: Skip | None = factory.ruled_out

    async def first(self, count: int) -> list[Account]:
        """The same accounts at every call: the supplied ones if there are any, else new ones."""
        if self._logins:
            waiting = self._logins[len(self._supplied) : count]
            self._supplied += await asyncio.gather(*map(self._sign_in, waiting))
            return self._supplied[:count]
        while len(self._created) < count:
            await self._add()
        return self._created[:count]

    @asynccontextmanager
    async def lease(self, kind: AccountKind, count: int) -> AsyncIterator[list[Account]]:
        """Accounts that nobody else gets within the block."""
        await self._opened()
        if self.problem:
            raise BrokenPrerequisite("needs an account, and the run could not get one")
        if kind in ("fresh", "dedicated") and not self._why_no_new():
            # Shared accounts serve more checks, so they have first call on a limited number.
            leaving = self._size - len(self._created)
            yield [await self._factory.create(leaving=leaving) for _ in range(count)]
            return
        candidates = await self._candidates("any" if kind == "login" else kind, count)
        if kind == "login" and not any(account.disposable for account in candidates):
            # No check changes its password or status, and servers make a sign-in slow on purpose.
            yield candidates[:count]
            return
        async with self._taken(candidates, count, restore=kind == "dedicated") as accounts:
            for account in accounts if kind == "dedicated" else ():
                # What earlier checks wrote may have spoiled its export.
                await failure_of(delete_listed(account, self._factory.ledger))
            yield accounts

    @asynccontextmanager
    async def pause_writes(self, did: str, *, reading: bool = False) -> AsyncIterator[None]:
        """Keep the run's own checks from writing to a repository, if any of them could.

        Those who are only `reading` do not wait for each other.
        """
        if reading:
            await self._until(lambda: all(each.did != did for each in self._busy))
            self._readers[did] += 1
            try:
                yield
            finally:
                self._readers[did] -= 1
                self._changed.set()
            return
        if self._logins and self._settings.mode != "readonly":
            # A supplied account's DID is not known until it has signed in.
            with suppress(Inconclusive):
                await self._opened()
        ours = [account for account in (*self._supplied, *self._created) if account.did == did]
        async with self._taken(ours, len(ours)):
            yield

    def is_shared(self, account: Account) -> bool:
        return account in self._supplied or account in self._created

    async def close(self) -> None:
        if self._opening:
            await cancel_all(self._opening)
        await self._discovery.close()

    async def restore_supplied(self) -> list[str]:
        """Describes what could not be put back."""
        return [line for each in self._originals.values() for line in await each.restore()]

    async def _opened(self) -> None:
        if self._opening is None:
            self._opening = asyncio.create_task(self._open())
        await asyncio.shield(self._opening)

    async def _open(self) -> None:
        try:
            await self.first(len(self._logins) or 1)
        except Inconclusive as problem:
            self.problem = str(problem)
            raise
        except Skip as problem:
            supply = ", or supply an account with ATCONTRACT_IDENTIFIER and ATCONTRACT_PASSWORD"
            self.problem = f"{problem}{'' if self._logins else supply}"
        with suppress(Skip, Inconclusive):
            # On a single-user server, no invite code would help.
            if self._no_signup and await self._discovery.serves(CREATE_ACCOUNT) is False:
                self._no_signup = self._factory.ruled_out = Unserved(CREATE_ACCOUNT)

    async def _sign_in(self, login: Login) -> Account:
        server, disposable = self._factory.server, self._settings.disposable_account
        session = await create_session(server, login.identifier, login.password)
        if not session.ok:
            raise NeedsOption(
                f"signing in as {login.identifier} got {session.summary}; check "
                f"{login.variables}IDENTIFIER and {login.variables}PASSWORD "
                "(with two-factor sign-in, use an app password)"
            )
        account = Account.from_session(server, session, login.password, self._factory.namespace)
        if disposable and account.did != login.identifier:
            await confirm_owner(server, account.did, login.identifier, login.password)
        account.disposable = disposable
        if disposable and self._settings.mode == "lifecycle":
            self._originals[account] = Original(account, session, self._factory.mail)
        self._factory.ledger.accounts.append(account)
        return account

    def _why_no_new(self) -> Skip | None:
        if self._no_signup:
            return copy(self._no_signup)
        if not self._factory.consent.private and self._settings.mode != "lifecycle":
            why = "each leaves a permanent DID, so with a public directory that takes"
            return NeedsMode(f"needs a new account: {why} --mode lifecycle")
        return None

    async def _candidates(self, kind: AccountKind, count: int) -> list[Account]:
        spare = [a for a in self._supplied if kind == "any" or (a.disposable and kind != "fresh")]
        if (disposable := self._settings.disposable_account) and count <= len(spare):
            return spare
        # A real account is the last resort.
        if kind in ("fresh", "dedicated") and (why := self._why_no_new()):
            raise why
        await self._grow(count)
        for candidates in (self._created, self._created + spare):
            if len(candidates) >= count:
                return candidates
        wanted = [] if kind == "any" or disposable else ["--disposable-account"]
        if count > len(self._supplied):
            wanted.append("a second account in ATCONTRACT_SECOND_IDENTIFIER and _PASSWORD")
        refusal = str(self._no_signup).removeprefix("needs a new account: ")
        raise NeedsOption(f"needs {' and '.join(wanted)}, or a new account: {refusal}")

    async def _grow(self, count: int) -> None:
        """Add accounts while too few are idle, up to the pool's size."""
        async with self._growing:
            while len(self._created) < self._size and len(set(self._created) - self._busy) < count:
                if self._no_signup:
                    return
                try:
                    await self._add()
                except Skip as problem:
                    self._no_signup = problem

    async def _add(self) -> None:
        account = await self._factory.reuse()
        # Most checks rest on the pool, so one lost request must not cost them all.
        for _ in range(_SIGNUP_TRIES - 1):
            with suppress(GatewayError, Dropped):
                account = account or await self._factory.create(reusable=True)
        self._created.append(account or await self._factory.create(reusable=True))
        self._changed.set()

    @asynccontextmanager
    async def _taken(
        self, candidates: list[Account], count: int, *, restore: bool = False
    ) -> AsyncIterator[list[Account]]:
        def idle() -> list[Account]:
            return [a for a in candidates if a not in self._busy and not self._readers[a.did]]

        await self._until(lambda: len(idle()) >= count)
        accounts = idle()[:count]
        self._busy.update(accounts)
        try:
            yield accounts
        finally:
            try:
                for original in filter(None, map(self._originals.get, accounts)):
                    if restore or original.differs:
                        await original.restore()
            finally:
                self._busy.difference_update(accounts)
                self._changed.set()

    async def _until(self, ready: Callable[[], bool]) -> None:
        while not ready():
            self._changed.clear()
            await self._changed.wait()
