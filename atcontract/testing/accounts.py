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

# Everyday accounts keep their real data here, or beneath.
_SHARED = ("app.bsky.", "chat.bsky.", "com.atproto.", "tools.ozone.")
_OVERRIDE = "If nothing there matters, set ATCONTRACT_DISPOSABLE_ACCOUNT=true"
_CREATE = "`atcontract accounts create {count} {origin} >> .env`"


class SessionAccounts:
    """The accounts of a test session. It refuses to empty one that holds somebody's data."""

    def __init__(self, target: Target, config: Config) -> None:
        self._target = target
        self._config = config
        self._prefix = f"{config.namespace}."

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
            # Unless it is disposable, the account itself refuses a write outside the namespace.
            account.namespace, account.disposable = self._config.namespace, account.created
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

    async def refuse_real_data(self, account: Account) -> None:
        """Tests leave nothing behind, so records on a person's own account are the person's."""
        if account.created or is_ours(account.handle) or self._config.settings.disposable_account:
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

    def _require_usable_logins(self, count: int) -> None:
        logins, settings = self._config.logins, self._config.settings
        if self._prefix.lower().startswith(_SHARED) and not settings.disposable_account:
            raise InputError(
                f"{self._config.namespace} holds people's real data, so it is not emptied on "
                f"accounts that you supply. Name the app's own namespace. {_OVERRIDE}"
            )
        if len(logins) < count:
            more = _CREATE.format(count=count - len(logins), origin=self._target.origin)
            raise InputError(
                f"the test needs {count} accounts and {len(logins)} are supplied. Lower "
                f"atcontract_accounts, or add more with {more}"
            )
