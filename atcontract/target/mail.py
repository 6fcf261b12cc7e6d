"""The tokens that the server mails to the run's accounts."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from typing import TYPE_CHECKING

from atcontract.client.account import Account
from atcontract.client.errors import BrokenPrerequisite, NeedsOption
from atcontract.client.exchange import Exchange

if TYPE_CHECKING:
    from atcontract.client.mail import Mailbox


class NoMail(BrokenPrerequisite):
    """The server accepted a call that mails a token and sent none, though its mail does arrive."""

    def __init__(self, asked: Exchange) -> None:
        super().__init__(asked)
        self.asked = asked

    def __str__(self) -> str:
        return f"needs the token that {self.asked.request.nsid} mails, and none arrived"


class MailedTokens:
    """Opens the mailbox when it is first needed, and keeps it open in `held`."""

    def __init__(self, url: str | None, timeout: float, held: AsyncExitStack) -> None:
        self.available = bool(url)
        self._url = url
        self._timeout = timeout
        self._held = held
        self._any_arrived = False
        self._opening: asyncio.Task[Mailbox] | None = None

    async def mailbox(self) -> "Mailbox":
        # The SMTP server is slow to import, and a read-only run has no use for it.
        from atcontract.client.mail import open_mailbox

        if not self._url:
            raise NeedsOption("needs --mailbox, to read the tokens that the server mails")
        if self._opening is None:
            opening = self._held.enter_async_context(open_mailbox(self._url))
            self._opening = asyncio.create_task(opening)
        return await asyncio.shield(self._opening)

    async def token(self, account: Account, ask: Callable[[], Awaitable[Exchange]]) -> str:
        """The token that the server mails to an account when `ask` is called."""
        inbox = await (await self.mailbox()).watch(account.email or "")
        asked = (await ask()).require()
        token = await inbox.token(asked.request.nsid or "", self._timeout)
        if token is None and self._any_arrived:
            raise NoMail(asked)
        if token is None:
            raise NeedsOption("no mail has arrived: have the server deliver its mail to --mailbox")
        self._any_arrived = True
        account.server.transport.secrets.add(token)
        return token
