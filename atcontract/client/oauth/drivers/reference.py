"""The reference PDS, whose page is a script that calls a private API."""

import asyncio
import re
from dataclasses import dataclass, field, replace
from typing import Any

from yarl import URL

from atcontract.client.exchange import Exchange
from atcontract.client.oauth.browser import Callback
from atcontract.client.oauth.drivers.driver import Driver, accepted, parameter
from atcontract.client.xrpc import query_string

_API = "/@atproto/oauth-provider/~api"


@dataclass
class Reference(Driver):
    """Works the reference server's sign-in pages through their JSON API."""

    # How the API names the account, once it is signed in.
    account: dict[str, str] | None = None
    # Signing in renews the cookies, so flows take turns at it.
    _signing_in: asyncio.Lock = field(default_factory=asyncio.Lock)

    @staticmethod
    def recognises(page: Exchange) -> bool:
        return "__authorizeData" in page.text and "csrf-token=" in _cookies(page)

    async def decide(self, page: Exchange, *, approving: bool) -> Exchange | Callback:
        page = _as_scripted(page)
        if not approving:
            return await self.follow(page, await self._api(page, "reject"), "url")
        # The page lists who is signed in, and a server may sign a browser out at any time.
        if not self.account or self.login.did not in page.text:
            credentials = {"username": self.login.handle, "password": self.login.password}
            async with self._signing_in:
                reply = await self._api(page, "sign-in", locale="en", remember=True, **credentials)
            # Earlier releases, such as 0.4.209, say `sub`.
            name = "did" if accepted(reply).get("account", "did") else "sub"
            self.account = {name: self.login.did}
        return await self.choose_account(page)

    async def choose_account(self, page: Exchange) -> Exchange | Callback:
        reply = await self._api(page, "consent", **self.account or {"did": self.login.did})
        return await self.follow(page, reply, "url")

    async def sign_out(self, page: Exchange) -> None:
        if self.account:
            await self._api(page, "sign-out", **self.account)

    async def _api(self, page: Exchange, action: str, **fields: Any) -> Exchange:
        headers = {"X-CSRF-Token": self.browser.cookies.get("csrf-token", "")}
        return await self.browser.call(page, f"{_API}/{action}", fields, headers)


@dataclass
class OldReference(Driver):
    """As of @atproto/pds 0.4.79."""

    signed_in: bool = False

    @staticmethod
    def recognises(page: Exchange) -> bool:
        return "__authorizeData" in page.text and "csrf-urn:" in _cookies(page)

    async def decide(self, page: Exchange, *, approving: bool) -> Exchange | Callback:
        page, login = _as_scripted(page), self.login
        pending = {name: parameter(page, name) for name in ("request_uri", "client_id")}
        pending["csrf_token"] = self.browser.cookies.get(f"csrf-{pending['request_uri']}", "")
        if approving and not self.signed_in:
            credentials = {"username": login.handle, "password": login.password, "remember": True}
            fields = {**pending, "credentials": credentials}
            accepted(await self.browser.call(page, "/oauth/authorize/sign-in", fields))
            self.signed_in = True
        action, who = ("accept", {"account_sub": login.did}) if approving else ("reject", {})
        url = f"{self.browser.origin}/oauth/authorize/{action}?{query_string(pending | who)}"
        return await self.browser.navigate(url, source=page)


def _cookies(page: Exchange) -> str:
    return ";".join(page.headers.getall("Set-Cookie", []))


def _as_scripted(page: Exchange) -> Exchange:
    """The server reads the request_uri from the Referer. If nothing was pushed, it is the page's
    script that puts one in the address."""
    found = re.search(r"urn:ietf:params:oauth:request_uri:[\w-]+", page.text)
    if not found or parameter(page, "request_uri"):
        return page
    url = URL(page.request.url).update_query(request_uri=found[0])
    return replace(page, request=replace(page.request, url=str(url)))
