"""Unlocks new accounts on a server that wants their email address verified first.

No lexicon of the protocol covers this. The methods are those that Tranquil adds.
"""

import asyncio

from atcontract.client.account import Account, create_session
from atcontract.client.errors import NeedsOption
from atcontract.client.exchange import Exchange
from atcontract.target.mail import MailedTokens

_RESEND = "com.atproto.server.resendVerification"
_CONFIRM = "com.atproto.server.confirmSignup"


class Verification:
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
        if signup.get("verificationRequired") is not True:
            return
        server, did = account.server, account.did
        async with self._finding_out:
            if self._locks is None:
                # It asks for verification even when it is set not to insist.
                session = await create_session(server, did, account.password)
                self._locks = session.status in (400, 401, 403)
        if self.obstacle:
            raise NeedsOption(self.obstacle)
        if self._locks:
            code = await self._mail.token(account, lambda: server.procedure(_RESEND, {"did": did}))
            confirmed = await server.procedure(_CONFIRM, {"did": did, "verificationCode": code})
            account.adopt(confirmed.require())
