"""Puts a supplied account back as it was, after it has stood in for a new one."""

from contextlib import suppress

from atcontract.client.account import Account, create_session, insist
from atcontract.client.endpoints import (
    ACTIVATE_ACCOUNT,
    GET_REPO_STATUS,
    GET_SESSION,
    REQUEST_EMAIL_UPDATE,
    UPDATE_EMAIL,
    UPDATE_HANDLE,
)
from atcontract.client.errors import Inconclusive, Skip
from atcontract.client.exchange import Exchange
from atcontract.target.mail import MailedTokens
from atcontract.target.removal import failure_of
from atcontract.target.reserves import using_the_reserve


class Original:
    """The status, handle and email address that a supplied account had at its sign-in."""

    def __init__(self, account: Account, session: Exchange, mail: MailedTokens) -> None:
        self._account = account
        self._handle, self._email = account.handle, account.email
        self._active = session.get("active") is not False
        self._confirmed = session.get("emailConfirmed") is True
        self._mail = mail

    @property
    def differs(self) -> bool:
        """As far as is known without asking."""
        return (self._account.handle, self._account.email) != (self._handle, self._email)

    async def restore(self) -> list[str]:
        """Describes what the owner has to put right by hand."""
        steps = {
            "may be deactivated": self._activate,
            "may still have a handle that the run gave it": self._rename,
            "may still have an email address that the run gave it": self._readdress,
        }
        remains = []
        with using_the_reserve():
            for left, step in steps.items():
                if why := await failure_of(step()):
                    remains.append(f"the account {self._handle} {left}: {why}")
            with suppress(Skip, Inconclusive):
                if self._confirmed and (await self._session()).get("emailConfirmed") is False:
                    remains.append(f"the email address of {self._handle} needs confirming again")
        return remains

    async def _session(self) -> Exchange:
        """A change may have ended the run's session."""
        account = self._account
        if not (session := await account.xrpc.query(GET_SESSION, audited=False)).ok:
            session = await insist(create_session, account.server, account.did, account.password)
            account.adopt(session)
        return session

    async def _activate(self) -> None:
        account, session = self._account, await self._session()
        # Some servers call every session active.
        status = await account.server.query(GET_REPO_STATUS, {"did": account.did}, audited=False)
        if self._active and False in (session.get("active"), status.get("active")):
            await insist(account.xrpc.procedure, ACTIVATE_ACCOUNT)

    async def _rename(self) -> None:
        account = self._account
        if account.handle != self._handle:
            await insist(account.xrpc.procedure, UPDATE_HANDLE, {"handle": self._handle})
            account.handle = self._handle

    async def _readdress(self) -> None:
        account, form = self._account, {"email": self._email}
        if account.email == self._email:
            return
        call = account.xrpc.procedure
        if not (await call(UPDATE_EMAIL, form)).ok:
            token = await self._mail.token(account, lambda: call(REQUEST_EMAIL_UPDATE))
            await insist(call, UPDATE_EMAIL, {**form, "token": token})
        account.email = self._email
