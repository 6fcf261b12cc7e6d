"""What a driver has to do."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar

from yarl import URL

from atcontract.client.errors import Skip
from atcontract.client.exchange import Exchange
from atcontract.client.oauth.browser import Browser, Callback, Declined, resolve


@dataclass(frozen=True)
class SignInDetails:
    """Who signs in, and with what."""

    did: str
    handle: str
    password: str = field(repr=False)


@dataclass
class Driver(ABC):
    """Works one server's pages for one person. `page` is where the authorization URL led."""

    browser: Browser
    login: SignInDetails
    # Whether one browser can have several requests pending.
    concurrent: ClassVar[bool] = True

    @staticmethod
    @abstractmethod
    def recognises(page: Exchange) -> bool: ...

    @abstractmethod
    async def decide(self, page: Exchange, *, approving: bool) -> Exchange | Callback:
        """Sign in if that is needed, and consent or deny. Returns where that ends."""

    async def choose_account(self, page: Exchange) -> Exchange | Callback:
        """Consent with no password, as a browser does that the server remembers."""
        raise Skip("the sign-in driver knows no way to choose a remembered account")

    async def sign_out(self, page: Exchange) -> None:
        """Make the server forget this browser, if it offers a way."""
        self.browser.cookies.clear()

    async def follow(self, page: Exchange, reply: Exchange, name: str) -> Exchange | Callback:
        """Go to the address in one field of a JSON answer."""
        link = accepted(reply).get(name)
        if not isinstance(link, str):
            return reply
        return await self.browser.navigate(resolve(page, link), source=page)


def accepted(reply: Exchange) -> Exchange:
    if not reply.ok:
        raise Declined("signing in", reply)
    return reply


def parameter(page: Exchange, name: str) -> str:
    return URL(page.request.url).query.get(name, "")
