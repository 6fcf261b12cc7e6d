"""Unlocks new accounts on a server that wants their email address verified first.

No lexicon of the protocol covers this. The methods are those that Tranquil adds.
"""

import asyncio

from atcontract.client.account import Account, create_session
from atcontract.client.errors import NeedsOption
from atcontract.client.exchange import Exchange
from atcontract.target.mail import MailedTokens

_SERVER = "com.atproto.server"


class SignupVerification:
    """Finds out, with its first account, whether one server locks new accounts."""

    def __init__(self, mail: MailedTokens) -> None:
        self._mail = mail
        self._locks: bool | None = None
        self._finding_out = asyncio.Lock()

    @property
    def obstacle(self) -> str | None:
        """Why another account would be of no use, if that is known."""
        if self._locks and not self._mail.available:
            return "the server locks a new account until its email is verified: give --mailbox"
        return None

    async def unlock(self, account: Account, signup: Exchange) -> None:
        # It is true for a signup and false for a migration, whether or not they are locked.
        if signup.get("verificationRequired") is None:
            return
        async with self._finding_out:
            if self._locks is None:
                session = await create_session(account.server, account.did, account.password)
                self._locks = session.status in (400, 401, 403)
        if self.obstacle:
            raise NeedsOption(self.obstacle)
        if self._locks and signup.get("verificationRequired"):
            await self._confirm_signup(account)
        elif self._locks:
            await self._confirm_migration(account)

    async def _confirm_signup(self, account: Account) -> None:
        call, form = account.server.procedure, {"did": account.did}
        code = await self._mail.token(account, lambda: call(f"{_SERVER}.resendVerification", form))
        confirmed = await call(f"{_SERVER}.confirmSignup", {**form, "verificationCode": code})
        account.adopt(confirmed.require())

    async def _confirm_migration(self, account: Account) -> None:
        call, address = account.server.procedure, account.email
        token = await self._mail.token(
            account, lambda: call(f"{_SERVER}.resendMigrationVerification", {"identifier": address})
        )
        (
            await call(f"{_SERVER}.verifyMigrationEmail", {"email": address, "token": token})
        ).require()
