"""The accounts of a test session, and the rules for emptying them."""

import asyncio
import hashlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from filelock import FileLock

from atcontract.client.account import Account
from atcontract.client.endpoints import DESCRIBE_REPO
from atcontract.protocol.errors import InputError
from atcontract.target.consent import NoConsent
from atcontract.target.signup import is_ours
from atcontract.target.state import state_folder
from atcontract.target.target import Target
from atcontract.testing.config import Config
from atcontract.testing.namespaces import Namespaces

# Everyday accounts keep their real data here, or beneath.
_SHARED = ("app.bsky.", "chat.bsky.", "com.atproto.", "tools.ozone.")
_OVERRIDE = "If nothing there matters, set ATCONTRACT_DISPOSABLE_ACCOUNT=true"
_CREATE = "`atcontract accounts create {count} {origin} >> .env`"


class SessionAccounts:
    """The accounts of a test session. It refuses to empty one that holds somebody's data."""

    def __init__(self, target: Target, config: Config, namespaces: Namespaces) -> None:
        self._target = target
        self._config = config
        self._namespaces = namespaces

    async def first(self, count: int) -> list[Account]:
        """Accounts are signed in, or created, when a test first needs them."""
        if self._config.logins:
            self._require_usable_logins(count)
        try:
            accounts = await self._target.pool.first(count)
        except NoConsent as refusal:
            create = _CREATE.format(count=count, origin=self._target.origin)
            raise InputError(
                f"{refusal.cost}. Make some to keep with {create}, or agree with --atcontract-yes"
            ) from None
        if len({account.did for account in accounts}) < count:
            raise InputError("two ATCONTRACT_ACCOUNT_*_IDENTIFIER variables name the same account")
        for account in accounts:
            # A check's limits on what it writes do not suit an app. `Namespaces` takes their place.
            account.disposable = True
        return accounts

    @contextmanager
    def exclusive(self, accounts: Sequence[Account]) -> Iterator[None]:
        """Processes that were given the same accounts, as xdist's workers are, take turns."""
        folder = state_folder(self._config.settings.state_dir).with_name("turns")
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

    def is_personal(self, account: Account) -> bool:
        """Whether it may be somebody's own account."""
        ours = account.created or is_ours(account.handle)
        return not (ours or self._config.settings.disposable_account)

    async def refuse_real_data(self, account: Account) -> None:
        """Tests leave nothing behind, so records on a person's own account are the person's."""
        if not self.is_personal(account):
            return
        reply = await account.server.query(DESCRIBE_REPO, {"repo": account.did})
        held = [name for name in reply.need(list, "collections") if f"{name}" in self._namespaces]
        if held:
            raise InputError(
                f"{account.handle} already has records in {held[0]}, and the tests would delete "
                f"everything under {' and '.join(self._namespaces.names)}. {_OVERRIDE}"
            )

    async def empty(self, accounts: Sequence[Account]) -> None:
        async def purge(account: Account) -> None:
            for prefix in self._namespaces.emptied:
                await account.purge(prefix)
            # Or the session's clean-up would delete these keys again, in another process's turn.
            ledger = self._target.ledger
            ledger.remove(*ledger.items("record", self._target.origin, account.did))

        # One account's failure must not cut the others short.
        for outcome in await asyncio.gather(*map(purge, accounts), return_exceptions=True):
            if outcome:
                raise outcome

    def _require_usable_logins(self, count: int) -> None:
        logins, settings = self._config.logins, self._config.settings
        shared = [name for name in self._namespaces.names if f"{name.lower()}.".startswith(_SHARED)]
        if shared and not settings.disposable_account:
            raise InputError(
                f"{shared[0]} holds people's real data, so it is not emptied on "
                f"accounts that you supply. Name the app's own namespace. {_OVERRIDE}"
            )
        if len(logins) < count:
            more = _CREATE.format(count=count - len(logins), origin=self._target.origin)
            raise InputError(
                f"the test needs {count} accounts and {len(logins)} are supplied. Lower "
                f"atcontract_accounts, or add more with {more}"
            )
