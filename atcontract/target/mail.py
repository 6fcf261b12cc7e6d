"""The tokens that the server mails to the run's accounts."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from typing import TYPE_CHECKING

from atcontract.client import endpoints
from atcontract.client.account import Account
from atcontract.client.effects import input_of
from atcontract.client.errors import BrokenPrerequisite, NeedsOption, Unserved
from atcontract.client.exchange import Exchange
from atcontract.target.discovery import says_unserved
from atcontract.target.ledger import Ledger

if TYPE_CHECKING:
    from atcontract.client.mail import Mailbox

_MAIL_A_TOKEN = (
    endpoints.REQUEST_ACCOUNT_DELETE,
    endpoints.REQUEST_EMAIL_CONFIRMATION,
    endpoints.REQUEST_EMAIL_UPDATE,
    endpoints.REQUEST_PASSWORD_RESET,
    endpoints.REQUEST_PLC_OPERATION_SIGNATURE,
)
# The seconds to wait for the next mail of a queue that has begun to arrive.
_QUEUE_PAUSE = 3


class NoMail(BrokenPrerequisite):
    """The server accepted a call that mails a token and sent none, though its mail does arrive."""

    def __init__(self, asked: Exchange) -> None:
        super().__init__(f"needs the token that {asked.request.nsid} mails, and none arrived")
        self.asked = asked


class MailedTokens:
    """Opens the mailbox when it is first needed, and keeps it open in `held`."""

    def __init__(self, url: str | None, timeout: float, held: AsyncExitStack) -> None:
        self.available = bool(url)
        self._url = url
        self._timeout = timeout
        self._held = held
        self._any_arrived = False
        # How many tokens the server has agreed to mail, by address and NSID.
        self._promised: Counter[tuple[str, str]] = Counter()
        self._opening: asyncio.Task[Mailbox] | None = None

    def observe(self, ledger: Ledger, reply: Exchange) -> None:
        request = reply.request
        if request.nsid in _MAIL_A_TOKEN and reply.ok and reply.get("tokenRequired") is not False:
            account = ledger.account_of(request)
            address = account.email if account else input_of(request).get("email")
            self._promised[str(address), request.nsid] += 1

    async def mailbox(self) -> "Mailbox":
        # The SMTP server is slow to import, and a read-only run has no use for it.
        from atcontract.client.mail import open_mailbox

        if not self._url:
            raise NeedsOption("needs --mailbox, to read the tokens that the server mails")
        if self._opening is None:
            opening = self._held.enter_async_context(open_mailbox(self._url))
            self._opening = asyncio.create_task(opening)
        return await asyncio.shield(self._opening)

    async def listen(self) -> None:
        """Before a signup: a server may fail it, or retry for long, if its mail is refused."""
        if (self._url or "").startswith("smtp://"):
            await self.mailbox()

    async def token(self, account: Account, ask: Callable[[], Awaitable[Exchange]]) -> str:
        """The token that the server mails to an account when `ask` is called."""
        inbox = await (await self.mailbox()).watch(account.email or "")
        if says_unserved(asked := await ask()):
            raise Unserved(asked.request.nsid or "")
        asked.require()
        nsid = asked.request.nsid or ""
        promised = self._promised[account.email or "", nsid]
        # A server that queues its mail may still owe earlier tokens, which this one replaces.
        owed = promised - await inbox.tokens_so_far(nsid) if promised > 1 else 1
        token = await inbox.token(nsid, self._timeout)
        while token and owed > 1:
            if newer := await inbox.token(nsid, min(self._timeout, _QUEUE_PAUSE)):
                token, owed = newer, owed - 1
            else:
                # Those will never come, so the next call need not wait for them.
                self._promised[account.email or "", nsid] -= owed - 1
                break
        if token is None and self._any_arrived:
            raise NoMail(asked)
        if token is None:
            raise NeedsOption("no mail has arrived: have the server deliver its mail to --mailbox")
        self._any_arrived = True
        account.server.transport.secrets.add(token)
        return token
