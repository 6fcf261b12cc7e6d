"""The user's part of a flow: played by a driver, or by a person at a real browser."""

import asyncio
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, nullcontext
from typing import TYPE_CHECKING

from yarl import URL

from atcontract.client.errors import NeedsOption, Skip
from atcontract.client.exchange import Exchange
from atcontract.client.hosting import Response, document_response, listening
from atcontract.client.oauth.browser import Browser, Callback, Declined
from atcontract.client.oauth.clients import fresh_name
from atcontract.client.oauth.drivers.driver import Driver, SignInDetails
from atcontract.client.oauth.drivers.form import HtmlForm
from atcontract.client.oauth.drivers.reference import OldReference, Reference
from atcontract.client.oauth.drivers.tranquil import Tranquil
from atcontract.client.secrets import Secrets

if TYPE_CHECKING:
    from aiohttp.web import BaseRequest

DRIVERS: list[type[Driver]] = [Reference, OldReference, Tranquil, HtmlForm]
_APPROVAL_SECONDS = 300
_NO_DRIVER = "the authorization server {}: sign in yourself with --interactive"

# Takes the authorization URL through to the client's callback, or raises Declined.
Approve = Callable[[str], Awaitable[Callback]]


class ScriptedUser:
    """Signs in and consents through a driver, and stays signed in from flow to flow."""

    def __init__(self, browser: Browser, login: SignInDetails) -> None:
        self._browser, self._login = browser, login
        self._driver: Driver | None = None
        self._first_page: Exchange | None = None
        self._turn = asyncio.Lock()

    @property
    def guesses(self) -> bool:
        """Whether it chooses buttons by their words, and so may have pressed the wrong one."""
        return isinstance(self._driver, HtmlForm)

    async def approve(self, url: str) -> Callback:
        return await self._decide(url, approving=True)

    async def deny(self, url: str) -> Callback:
        return await self._decide(url, approving=False)

    async def open(self, url: str) -> Exchange | Callback:
        """Go to the address, and press nothing."""
        async with self._turn:
            return await self._browser.navigate(url)

    async def choose_account(self, url: str) -> Exchange | Callback:
        """Go to the address, and approve without giving the password."""
        reached = await self.open(url)
        if isinstance(reached, Callback) or not reached.ok:
            return reached
        try:
            return await (self._driver or self._find_driver(reached)).choose_account(reached)
        except Declined as declined:
            return declined.reply

    async def sign_out(self) -> None:
        if self._driver and self._first_page:
            await self._driver.sign_out(self._first_page)

    async def _decide(self, url: str, *, approving: bool) -> Callback:
        async with nullcontext() if self._driver and self._driver.concurrent else self._turn:
            reached = await self._browser.navigate(url)
            if isinstance(reached, Exchange) and reached.ok:
                driver = self._driver or self._find_driver(reached)
                if driver.recognises(reached):
                    reached = await driver.decide(reached, approving=approving)
        if isinstance(reached, Exchange):
            raise Declined("signing in", reached)
        if approving and not any(map(reached.get, ("code", "error", "state"))):
            raise NeedsOption(_NO_DRIVER.format(f"sends the user on to {reached.url.host}"))
        return reached

    def _find_driver(self, page: Exchange) -> Driver:
        kind = next((each for each in DRIVERS if each.recognises(page)), None)
        if kind is None:
            raise NeedsOption(_NO_DRIVER.format("has a sign-in page that no driver knows"))
        self._driver, self._first_page = kind(self._browser, self._login), page
        return self._driver


@asynccontextmanager
async def real_browser(secrets: Secrets) -> AsyncIterator[tuple[str, Approve]]:
    """A redirect URI on loopback, and a way to ask for one approval that lands there."""
    path = f"/{fresh_name()}"
    arrivals: asyncio.Queue[URL] = asyncio.Queue()

    async def answer(request: "BaseRequest") -> Response:
        if request.path != path:
            return Response(status=404)
        secrets.add(request.query.get("code"))
        arrivals.put_nowait(request.url)
        return document_response("atcontract has the server's answer. You can close this tab.")

    async def approve(url: str) -> Callback:
        print(f"\nOpen this address, sign in and approve:\n{url}\n", file=sys.stderr, flush=True)
        try:
            return Callback(await asyncio.wait_for(arrivals.get(), _APPROVAL_SECONDS))
        except TimeoutError:
            raise Skip(f"nobody approved the request within {_APPROVAL_SECONDS} s") from None

    async with listening(answer) as port:
        yield f"http://127.0.0.1:{port}{path}", approve
