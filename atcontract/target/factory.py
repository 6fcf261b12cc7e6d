"""Creates accounts on one server, and sees that each is removed or stays on record."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from copy import copy
from typing import Any

from atcontract.client.account import Account, confirm_owner, create_session, insist
from atcontract.client.endpoints import (
    ADMIN_DELETE_ACCOUNT,
    CREATE_ACCOUNT,
    DELETE_ACCOUNT,
    DESCRIBE_REPO,
    GET_REPO_STATUS,
    REQUEST_ACCOUNT_DELETE,
)
from atcontract.client.errors import Inconclusive, NeedsOption, Skip
from atcontract.client.exchange import Exchange
from atcontract.target.consent import Consent
from atcontract.target.discovery import Discovery
from atcontract.target.ledger import Ledger
from atcontract.target.mail import MailedTokens
from atcontract.target.removal import empty
from atcontract.target.signup import Signup
from atcontract.target.state import AccountFile, Credentials, claim_all
from atcontract.target.verification import SignupVerification

# For this many seconds, a signup that got no answer may still bring its account about.
SIGNUP_LANDS_WITHIN = 300

Send = Callable[[], Awaitable[Exchange]]


class AccountFactory:
    """Creates accounts on one server, and deletes them when the run ends."""

    def __init__(
        self, signup: Signup, namespace: str, ledger: Ledger, consent: Consent, mail: MailedTokens
    ) -> None:
        self.signup = signup
        self.server = signup.server
        self.namespace = namespace
        self.ledger = ledger
        self.consent = consent
        # Why no account may be created here, if none may.
        self.ruled_out: Skip | None = None
        self.deleted = 0
        self.mail = mail
        self._verification = SignupVerification(mail)
        self._files: dict[AccountFile, Account | None] = {}
        # From when each signup that has no answer counts as lost. It may go through all the same.
        self._lost_at: dict[AccountFile, float] = {}
        self._one_at_a_time = asyncio.Lock()

    async def permit(self) -> None:
        """Call this before registering a DID directly. It skips unless the user has agreed."""
        await self._require_consent()
        self.consent.count(+1)

    async def create(self, *, reusable: bool = False, leaving: int = 0) -> Account:
        """`leaving` is how many of the accounts agreed to have to be left for others."""
        await self._require_consent(leaving)
        form = await self.signup.form()
        reply, account = await self.attempt(form, reusable=reusable, leaving=leaving)
        if account is None:
            raise NeedsOption(
                f"the server refused to create an account ({reply.summary}); "
                f"check {self.signup.access.variables}INVITE_CODE and --handle-domain"
            )
        return account

    async def attempt(
        self,
        form: dict[str, Any],
        send: Send | None = None,
        *,
        reusable: bool = False,
        leaving: int = 0,
    ) -> tuple[Exchange, Account | None]:
        """Every createAccount call goes through here, so that even one that should have been
        refused is cleaned up. `send` makes the call if it is not simply `form`, sent plainly."""
        await self.mail.listen()
        async with self._one_at_a_time:
            await self._require_consent(leaving)
            if not self.consent.confirmed:
                return await self._attempt(form, send, reusable)
        return await self._attempt(form, send, reusable)

    async def lacks_signup(self) -> bool:
        """Whether there is no createAccount, as on a single-user server. Then no code helps."""
        discovery = Discovery(self.server, {CREATE_ACCOUNT: "procedure"})
        try:
            return await discovery.serves(CREATE_ACCOUNT) is False
        except (Skip, Inconclusive):
            return False
        finally:
            await discovery.close()

    async def reuse(self) -> Account | None:
        """An account that an earlier run could not delete."""
        for file in claim_all(self.ledger.accounts_folder, self.server.origin, reusable_only=True):
            self._files[file] = None
            if account := await self._sign_in(file):
                return account
        return None

    def claim_stored(self) -> None:
        for file in claim_all(self.ledger.accounts_folder, self.server.origin):
            self._files[file] = None
            if time.time() - file.file.path.stat().st_mtime < SIGNUP_LANDS_WITHIN:
                self._lost_at[file] = 0

    def save(self, account: Account) -> None:
        """Record a new handle, password or email address."""
        for file, owner in self._files.items():
            if owner is account:
                kept = file.credentials
                kept.handle, kept.password = account.handle, account.password
                kept.email = account.email
                file.save()

    def keep_all(self) -> None:
        for file in self._files:
            file.file.release()

    async def close(self) -> list[str]:
        """Delete every account, and describe those that remain."""
        outcomes = await asyncio.gather(*map(self._remove, list(self._files)))
        return sorted(filter(None, outcomes))

    async def _require_consent(self, leaving: int = 0) -> None:
        if self.ruled_out:
            raise copy(self.ruled_out)
        if why := self._verification.obstacle:
            raise NeedsOption(f"needs a new account: {why}")
        await self.consent.require(leaving=leaving)

    async def _attempt(
        self, form: dict[str, Any], send: Send | None, reusable: bool
    ) -> tuple[Exchange, Account | None]:
        handle, password = str(form.get("handle")), str(form.get("password"))
        kept = Credentials(self.server.origin, handle, password, form.get("email"))
        file = AccountFile.create(self.ledger.accounts_folder, kept)
        self._files[file] = None
        self.consent.count(+1)
        self._lost_at[file] = time.monotonic() + self.server.transport.network.timeout
        try:
            reply = await (send() if send else self.signup.submit(form))
        except Inconclusive:
            self._lost_at[file] = 0
            raise
        del self._lost_at[file]
        if not reply.ok:
            # After a 5xx the account may exist all the same.
            if reply.status < 500:
                self.consent.count(-1)
                self._forget(file)
            return reply, None
        did = reply.need(str, "did")
        if did != form.get("did"):
            await confirm_owner(self.server, did, handle, password)
        kept.did = did
        file.save()
        account = self._signed_in(file, reply)
        if did != form.get("did"):
            await self.consent.created(did)
        await self._verification.unlock(account, reply)
        if reusable:
            kept.reusable = True
            file.save()
        return reply, account

    async def _remove(self, file: AccountFile) -> str | None:
        kept = file.credentials
        if account := self._files[file]:
            self.save(account)
        try:
            await self._delete(file)
        except (Skip, Inconclusive) as problem:
            if account := self._files[file]:
                await empty(account, self.ledger, "")
            file.file.release()
            return (
                f"the account {kept.handle} ({kept.did or 'DID unknown'}) on {kept.server}: "
                f"{problem}; its credentials are kept for `atcontract cleanup`"
            )
        self.deleted += kept.did is not None
        self._forget(file)
        return None

    async def _delete(self, file: AccountFile) -> None:
        kept, access = file.credentials, self.signup.access
        if kept.did is None and not await self._find(file):
            if time.monotonic() >= self._lost_at.get(file, math.inf):
                raise Inconclusive("its signup got no answer, and may still go through")
            return
        problem: Exception = NeedsOption(
            f"deleting needs {access.variables}ADMIN_PASSWORD or --mailbox"
        )
        if self.signup.admin.given:
            admin = self.signup.admin.xrpc
            try:
                await insist(admin.procedure, ADMIN_DELETE_ACCOUNT, {"did": kept.did})
                return
            except (Skip, Inconclusive) as refusal:
                problem = refusal
        status = await self.server.query(GET_REPO_STATUS, {"did": kept.did})
        if status.error == "RepoNotFound" or status.get("status") == "deleted":
            return
        # A check may have ended the session that the run had.
        account = await self._sign_in(file)
        if account is None and kept.did in self.ledger.deleted:
            return
        account = account or self._files[file]
        if not (account and self.mail.available):
            raise problem
        token = await self.mail.token(
            account, lambda: insist(account.xrpc.procedure, REQUEST_ACCOUNT_DELETE)
        )
        form = {"did": account.did, "password": account.password, "token": token}
        await insist(self.server.procedure, DELETE_ACCOUNT, form)

    async def _find(self, file: AccountFile) -> bool:
        """Whether a signup that gave no DID made an account after all."""
        kept = file.credentials
        if not await self._sign_in(file) and kept.handle in self.signup.invented:
            # It cannot sign in if it has yet to be verified.
            described = await self.server.query(DESCRIBE_REPO, {"repo": kept.handle}, audited=False)
            with suppress(Skip):
                if described.need(str, "handle") == kept.handle:
                    kept.did = described.need(str, "did")
        if kept.did:
            file.save()
        return kept.did is not None

    async def _sign_in(self, file: AccountFile) -> Account | None:
        kept = file.credentials
        self.server.transport.secrets.add(kept.password)
        session = await create_session(self.server, kept.did or kept.handle, kept.password)
        if session.status in (400, 401, 403):
            return None
        if (did := session.need(str, "did")) != kept.did:
            await confirm_owner(self.server, did, kept.handle, kept.password)
            kept.did = did
        return self._signed_in(file, session)

    def _signed_in(self, file: AccountFile, session: Exchange) -> Account:
        kept = file.credentials
        account = Account.from_session(self.server, session, kept.password, self.namespace)
        account.email, account.created, account.disposable = kept.email, True, True
        self._files[file] = account
        self.ledger.accounts.append(account)
        return account

    def _forget(self, file: AccountFile) -> None:
        file.file.forget()
        del self._files[file]
