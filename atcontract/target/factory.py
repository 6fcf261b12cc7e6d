"""Creates accounts on one server, and sees that each is removed or stays on record."""

import asyncio
import math
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from itertools import chain
from typing import Any

from atcontract.client.account import Account, confirm_owner, create_session, insist
from atcontract.client.endpoints import (
    ADMIN_DELETE_ACCOUNT,
    DELETE_ACCOUNT,
    DESCRIBE_REPO,
    GET_REPO_STATUS,
    REQUEST_ACCOUNT_DELETE,
)
from atcontract.client.errors import Inconclusive, NeedsOption, Skip
from atcontract.client.exchange import Exchange
from atcontract.target.consent import Consent
from atcontract.target.ledger import Ledger
from atcontract.target.removal import disable_invites, empty, failure_of
from atcontract.target.signup import Signup
from atcontract.target.state import AccountFile, Credentials, claim_all

# For this many seconds, a signup that got no answer may still bring its account about.
SIGNUP_LANDS_WITHIN = 300

Send = Callable[[], Awaitable[Exchange]]


@dataclass(eq=False)
class AccountFactory:
    """Creates accounts on one server, and deletes them when the run ends."""

    signup: Signup
    namespace: str
    ledger: Ledger
    consent: Consent
    # Why no account may be created here, if none may.
    ruled_out: Skip | None = None
    deleted: int = 0
    # The latest answer that refused a valid signup.
    refusal: Exchange | None = None

    def __post_init__(self) -> None:
        self.server, self.mail = self.signup.server, self.signup.mail
        self._files: list[AccountFile] = []
        self._one_at_a_time = asyncio.Lock()

    async def permit(self) -> None:
        """Call this before registering a DID directly. It skips unless the user has agreed."""
        await self._require_consent()
        self.consent.used += 1

    async def create(self, *, reusable: bool = False, leaving: int = 0) -> Account:
        """`leaving` is how many of the accounts agreed to have to be left for others."""
        await self._require_consent(leaving)
        form = await self.signup.form()
        reply, account = await self.attempt(form, reusable=reusable, leaving=leaving)
        if account is None:
            self.refusal = reply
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

    async def reuse(self) -> Account | None:
        """An account that an earlier run could not delete."""
        for file in claim_all(self.ledger.accounts_folder, self.server.origin, reusable_only=True):
            self._files.append(file)
            if account := await self._sign_in(file):
                return account
        return None

    def claim_stored(self) -> None:
        for file in claim_all(self.ledger.accounts_folder, self.server.origin):
            self._files.append(file)
            if time.time() - file.path.stat().st_mtime < SIGNUP_LANDS_WITHIN:
                file.lost_at = 0

    def save(self, account: Account) -> None:
        """Record a new handle, password or email address."""
        for file in self._files:
            if file.account is account:
                file.save()

    async def close(self, *, keep_accounts: bool) -> list[str]:
        """Disable the invite codes and delete the accounts. Describes what remains."""
        remains = await disable_invites(self.signup.admin, self.server.origin, self.ledger)
        if not keep_accounts:
            by_email = defaultdict(list)
            for file in self._files:
                by_email[file.credentials.email].append(file)
            problems = await asyncio.gather(*map(self._remove_in_turn, by_email.values()))
            remains += sorted(filter(None, chain(*problems)))
        for file in self._files:
            file.release()
        await self.signup.admin.sign_out()
        return remains

    async def _require_consent(self, leaving: int = 0) -> None:
        if self.ruled_out:
            raise copy(self.ruled_out)
        self.signup.require_verifiable()
        await self.consent.require(leaving=leaving)

    async def _attempt(
        self, form: dict[str, Any], send: Send | None, reusable: bool
    ) -> tuple[Exchange, Account | None]:
        handle, password = str(form.get("handle")), str(form.get("password"))
        kept = Credentials(self.server.origin, handle, password, form.get("email"))
        file = AccountFile.create(self.ledger.accounts_folder, kept)
        self._files.append(file)
        self.consent.used += 1
        file.lost_at = time.monotonic() + self.server.transport.network.timeout
        try:
            reply = await (send() if send else self.signup.submit(form))
        except Inconclusive:
            file.lost_at = 0
            raise
        file.lost_at = math.inf
        if not reply.ok:
            # After a 5xx the account may exist all the same.
            if reply.status < 500:
                self.consent.used -= 1
                self._forget(file)
            return reply, None
        did = reply.need(str, "did")
        new_did = did != form.get("did")
        if new_did and not await self.consent.is_registered(did, handle):
            await confirm_owner(self.server, did, handle, password)
        kept.did = did
        file.save()
        account = self._signed_in(file, reply)
        if new_did:
            await self.consent.created(did)
        await self.signup.verify(account, reply)
        if reusable:
            kept.reusable = True
            file.save()
        return reply, account

    async def _remove_in_turn(self, files: list[AccountFile]) -> list[str | None]:
        """For files with one email address, as their mailed tokens cannot be told apart."""
        return [await self._remove(file) for file in files]

    async def _remove(self, file: AccountFile) -> str | None:
        kept = file.credentials
        if file.account:
            file.save()
        if problem := await failure_of(self._delete(file)):
            if file.account:
                await empty(file.account, self.ledger, "")
            return (
                f"the account {kept.handle} ({kept.did or 'DID unknown'}) on {kept.server}: "
                f"{problem}; its credentials are kept for `atcontract cleanup`"
            )
        self.deleted += kept.did is not None
        self._forget(file)
        return None

    async def _delete(self, file: AccountFile) -> None:
        kept, admin = file.credentials, self.signup.admin
        if kept.did is None and not await self._find(file):
            if time.monotonic() >= file.lost_at:
                raise Inconclusive("its signup got no answer, and may still go through")
            return
        form = {"did": kept.did}
        problem: str | None = f"deleting needs {admin.variable} or --mailbox"
        if admin.given:
            problem = await failure_of(insist(admin.xrpc.procedure, ADMIN_DELETE_ACCOUNT, form))
        if problem is None:
            return
        status = await self.server.query(GET_REPO_STATUS, form)
        if status.error == "RepoNotFound" or status.get("status") == "deleted":
            return
        # A check may have ended the session that the run had.
        account = await self._sign_in(file)
        if account is None and kept.did in self.ledger.deleted:
            return
        account = account or file.account
        if not (account and self.mail.available):
            raise NeedsOption(problem)
        token = await self.mail.token(
            account, lambda: insist(account.xrpc.procedure, REQUEST_ACCOUNT_DELETE)
        )
        form |= {"password": account.password, "token": token}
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
        file.account = account
        self.ledger.accounts.append(account)
        return account

    def _forget(self, file: AccountFile) -> None:
        file.forget()
        self._files.remove(file)
