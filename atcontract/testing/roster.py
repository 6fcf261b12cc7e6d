"""The accounts of a test session, and the rules for emptying them."""

import asyncio
import hashlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from filelock import FileLock

from atcontract.client.account import Account, create_session
from atcontract.client.endpoints import DESCRIBE_REPO
from atcontract.client.errors import Skip
from atcontract.protocol.errors import InputError
from atcontract.runner.run import Run
from atcontract.target.signup import is_ours
from atcontract.target.state import state_folder
from atcontract.testing.config import Config
from atcontract.testing.logins import Login

# Everyday accounts keep their real data here, or beneath.
_SHARED = ("app.bsky.", "chat.bsky.", "com.atproto.", "tools.ozone.")
_OVERRIDE = "If nothing there matters, set ATCONTRACT_DISPOSABLE_ACCOUNT=true"
_CREATE = "`atcontract accounts create {count} {origin} >> .env`"


class Roster:
    def __init__(self, run: Run, config: Config) -> None:
        self._run = run
        self._config = config
        self._prefix = f"{config.namespace}."
        self._accounts: list[Account] = []

    async def first(self, count: int) -> list[Account]:
        """Accounts are signed in, or created, when a test first needs them."""
        if len(self._accounts) < count:
            await (self._sign_in(count) if self._config.logins else self._create(count))
        return self._accounts[:count]

    @contextmanager
    def exclusive(self, accounts: Sequence[Account]) -> Iterator[None]:
        """Processes that were given the same accounts, as xdist's workers are, take turns."""
        folder = state_folder(self._run.settings.state_dir).with_name("turns")
        with ExitStack() as held:
            for did in sorted(account.did for account in accounts if not account.created):
                try:
                    held.enter_context(FileLock(folder / hashlib.sha256(did.encode()).hexdigest()))
                except OSError as problem:
                    raise InputError(
                        f"cannot lock accounts in {folder} ({problem.strerror}); "
                        "name a writable folder in ATCONTRACT_STATE_DIR"
                    ) from None
            yield

    async def refuse_real_data(self, account: Account) -> None:
        """Tests leave nothing behind, so records on a person's own account are the person's."""
        if account.created or is_ours(account.handle) or self._run.settings.disposable_account:
            return
        reply = await account.server.query(DESCRIBE_REPO, {"repo": account.did})
        held = [
            name for name in reply.need(list, "collections") if f"{name}".startswith(self._prefix)
        ]
        if held:
            raise InputError(
                f"{account.handle} already has records in {held[0]}, and the tests would delete "
                f"everything under {self._config.namespace}. {_OVERRIDE}"
            )

    async def empty(self, accounts: Sequence[Account]) -> None:
        purges = (account.purge(self._prefix) for account in accounts)
        # One account's failure must not cut the others short.
        for outcome in await asyncio.gather(*purges, return_exceptions=True):
            if outcome:
                raise outcome

    async def sign_out(self) -> None:
        await asyncio.gather(*(each.sign_out() for each in self._accounts if not each.created))

    async def _create(self, count: int) -> None:
        factory, origin = self._run.accounts.factory, self._run.target.origin
        while len(self._accounts) < count:
            account = await factory.reuse()
            if not (account or self._run.transport.loopback or self._run.settings.yes):
                raise InputError(
                    f"each new account on {origin} leaves a permanent, public DID. Make some to "
                    f"keep with {_CREATE.format(count=count, origin=origin)}, "
                    "or agree with --atcontract-yes"
                )
            self._accounts.append(account or await factory.create(reusable=True))

    async def _sign_in(self, count: int) -> None:
        logins, settings = self._config.logins, self._run.settings
        if self._prefix.lower().startswith(_SHARED) and not settings.disposable_account:
            raise InputError(
                f"{self._config.namespace} holds people's real data, so it is not emptied on "
                f"accounts that you supply. Name the app's own namespace. {_OVERRIDE}"
            )
        if len(logins) < count:
            more = _CREATE.format(count=count - len(logins), origin=self._run.target.origin)
            raise InputError(
                f"the test needs {count} accounts and {len(logins)} are supplied. Lower "
                f"atcontract_accounts, or add more with {more}"
            )
        joined = await asyncio.gather(*map(self._session, logins[len(self._accounts) : count]))
        if len({account.did for account in (*self._accounts, *joined)}) < count:
            raise InputError("two ATCONTRACT_ACCOUNT_*_IDENTIFIER variables name the same account")
        self._accounts += joined

    async def _session(self, login: Login) -> Account:
        reply = await create_session(self._run.xrpc, login.identifier, login.password)
        if not reply.ok:
            raise Skip(f"signing in as {login.identifier} got {reply.summary}")
        # Not being disposable, the account itself refuses any write outside the namespace.
        return Account.from_session(self._run.xrpc, reply, login.password, self._config.namespace)
