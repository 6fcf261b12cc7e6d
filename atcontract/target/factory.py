"""Creates accounts on one server, and sees that each is removed or stays on record."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from atcontract.client.account import Account, confirm_owner, create_session
from atcontract.client.endpoints import (
    ADMIN_DELETE_ACCOUNT,
    DELETE_ACCOUNT,
    GET_REPO_STATUS,
    REQUEST_ACCOUNT_DELETE,
)
from atcontract.client.errors import Inconclusive, NeedsOption, Skip
from atcontract.client.exchange import Exchange
from atcontract.target.consent import Consent
from atcontract.target.mail import MailedTokens
from atcontract.target.signup import Signup
from atcontract.target.state import AccountFile, Credentials, claim_all


class AccountFactory:
    """Creates accounts on one server, and deletes them when the run ends."""

    def __init__(
        self,
        signup: Signup,
        namespace: str,
        folder: Path,
        consent: Consent,
        mail: MailedTokens,
    ) -> None:
        self.signup = signup
        self.server = signup.server
        self.namespace = namespace
        # Why no account may be created here, if none may.
        self.ruled_out: str | None = None
        self._folder = folder
        self._consent = consent
        self._mail = mail
        self._entries: dict[AccountFile, Account | None] = {}

    @property
    def remaining(self) -> int:
        return len(self._entries)

    async def permit(self) -> None:
        """Call this before making a DID. It skips unless the user has agreed to one."""
        if self.ruled_out:
            raise NeedsOption(f"needs a new account: {self.ruled_out}")
        await self._consent.require()

    async def create(self, *, reusable: bool = False) -> Account:
        reply, account = await self.attempt(await self.signup.form(), reusable=reusable)
        if account is None:
            raise NeedsOption(
                f"the server refused to create an account ({reply.summary}); "
                f"check {self.signup.access.variables}INVITE_CODE and --handle-domain"
            )
        return account

    async def attempt(
        self,
        form: dict[str, Any],
        send: Callable[[], Awaitable[Exchange]] | None = None,
        *,
        reusable: bool = False,
    ) -> tuple[Exchange, Account | None]:
        """Every createAccount call goes through here, so that even one that should have been
        refused is cleaned up. `send` makes the call if it is not simply `form`, sent plainly."""
        await self.permit()
        handle, password = str(form.get("handle")), str(form.get("password"))
        entry = AccountFile.create(
            self._folder, Credentials(self.server.origin, handle, password, form.get("email"))
        )
        self._entries[entry] = None
        reply = await (send() if send else self.signup.submit(form))
        if not reply.ok:
            # After a 5xx the account may exist all the same.
            if reply.status < 500:
                self._forget(entry)
            return reply, None
        did = reply.need(str, "did")
        if did != form.get("did"):
            await confirm_owner(self.server, did, handle, password)
        entry.credentials.did = did
        entry.credentials.reusable = reusable
        entry.save()
        return reply, self._signed_in(entry, reply)

    async def reuse(self) -> Account | None:
        """An account that an earlier run could not delete."""
        for entry in claim_all(self._folder, self.server.origin, reusable_only=True):
            self._entries[entry] = None
            if account := await self._sign_in(entry):
                return account
        return None

    def claim_stored(self) -> int:
        self._entries |= dict.fromkeys(claim_all(self._folder, self.server.origin))
        return len(self._entries)

    def save(self, account: Account) -> None:
        """Record a new handle, password or email address."""
        for entry, owner in self._entries.items():
            if owner is account:
                kept = entry.credentials
                kept.handle, kept.password, kept.email = (
                    account.handle,
                    account.password,
                    account.email,
                )
                entry.save()

    async def close(self) -> list[str]:
        """Delete every account, and describe those that remain."""
        outcomes = await asyncio.gather(*map(self._remove, list(self._entries)))
        return sorted(filter(None, outcomes))

    async def _remove(self, entry: AccountFile) -> str | None:
        why = f"deleting needs {self.signup.access.variables}ADMIN_PASSWORD or --mailbox"
        if account := self._entries[entry]:
            self.save(account)
        try:
            if await self._delete(entry):
                self._forget(entry)
                return None
        except (Skip, Inconclusive) as problem:
            why = str(problem)
        if account := self._entries[entry]:
            with suppress(Skip, Inconclusive):
                await account.purge("")
        entry.release()
        kept = entry.credentials
        return (
            f"the account {kept.handle} ({kept.did}) on {kept.server}: {why}; "
            "its credentials are kept for `atcontract cleanup`"
        )

    async def _delete(self, entry: AccountFile) -> bool:
        kept = entry.credentials
        account = self._entries[entry] or await self._sign_in(entry)
        if account is None and (kept.did is None or await self._is_gone(kept.did)):
            return True
        if self.signup.access.admin_password:
            admin = self.server.basic(self.signup.access.admin_password)
            reply = await admin.procedure(ADMIN_DELETE_ACCOUNT, {"did": kept.did})
            if reply.ok:
                return True
        if await self._is_gone(kept.did):
            return True
        if account and self._mail.available:
            request = REQUEST_ACCOUNT_DELETE
            token = await self._mail.token(account, lambda: account.xrpc.procedure(request))
            form = {"did": account.did, "password": account.password, "token": token}
            reply = await self.server.procedure(DELETE_ACCOUNT, form)
        elif not self.signup.access.admin_password:
            return False
        return reply.require().ok

    async def _is_gone(self, did: str | None) -> bool:
        status = await self.server.query(GET_REPO_STATUS, {"did": did})
        return status.error == "RepoNotFound" or status.get("status") == "deleted"

    async def _sign_in(self, entry: AccountFile) -> Account | None:
        kept = entry.credentials
        self.server.transport.secrets.add(kept.password)
        session = await create_session(self.server, kept.did or kept.handle, kept.password)
        if session.status in (400, 401):
            return None
        if (did := session.need(str, "did")) != kept.did:
            await confirm_owner(self.server, did, kept.handle, kept.password)
            kept.did = did
        return self._signed_in(entry, session)

    def _signed_in(self, entry: AccountFile, session: Exchange) -> Account:
        kept = entry.credentials
        account = Account.from_session(self.server, session, kept.password, self.namespace)
        account.email, account.created, account.disposable = kept.email, True, True
        self._entries[entry] = account
        return account

    def _forget(self, entry: AccountFile) -> None:
        entry.forget()
        del self._entries[entry]
