"""As much of a browser as signing in takes: cookies, redirects and fetch metadata."""

import re
from dataclasses import dataclass, field
from typing import Any

from yarl import URL

from atcontract.client.errors import BrokenPrerequisite, Forbidden
from atcontract.client.exchange import Exchange, origin_of
from atcontract.client.xrpc import Xrpc

_MAX_REDIRECTS = 8
# What a browser sends when an address is typed in.
NAVIGATION = {
    "Accept": "text/html,*/*",
    "Sec-Fetch-Mode": "navigate",
    "Sec-Fetch-Dest": "document",
    "Sec-Fetch-Site": "none",
}
_FETCH = {"Accept": "application/json", "Sec-Fetch-Mode": "same-origin", "Sec-Fetch-Dest": "empty"}


class Declined(BrokenPrerequisite):
    """The authorization interface did not send the user back to the client."""

    def __init__(self, step: str, reply: Exchange) -> None:
        super().__init__(f"{step} stopped at {URL(reply.request.url).path} with {reply.summary}")
        self.reply = reply


@dataclass(frozen=True)
class Callback:
    """Where the user was sent back to."""

    url: URL = field(repr=False)
    # The redirect, unless a real browser followed it.
    reply: Exchange | None = None

    def get(self, name: str) -> str | None:
        """A parameter, wherever in the address the server put it."""
        return self.url.query.get(name) or URL(f"?{self.url.raw_fragment}").query.get(name)


class Browser:
    """It stays on one origin, so that is the only one to see a password or a cookie.

    A real cookie jar would hold back the reference's Secure cookies over plain HTTP.
    """

    def __init__(self, web: Xrpc, origin: str) -> None:
        self.origin = origin
        self.cookies: dict[str, str] = {}
        self._web = web

    async def navigate(
        self, url: str, *, source: Exchange | None = None, form: dict[str, Any] | None = None
    ) -> Exchange | Callback:
        """Follow a link or submit a form, as far as a page or the way out to the client."""
        headers = NAVIGATION | (_coming_from(source) if source else {})
        for _ in range(_MAX_REDIRECTS):
            if form is None and self._is_elsewhere(url):
                return Callback(URL(url))
            # The addresses of a sign-in are good for one visit each, even by GET.
            method = "GET" if form is None else "POST"
            reply = await self._send(method, url, headers, form=form, repeatable=False)
            if reply.status not in range(300, 400) or "Location" not in reply.headers:
                return reply
            url, form = resolve(reply, reply.headers["Location"]), None
            if self._is_elsewhere(url):
                return Callback(URL(url), reply)
        raise Declined("a chain of redirects", reply)

    async def call(
        self, page: Exchange, path: str, json: Any = None, headers: dict[str, str] | None = None
    ) -> Exchange:
        """What a script on `page` fetches: a POST if there is `json`."""
        usual = _FETCH | _coming_from(page)
        method = "GET" if json is None else "POST"
        return await self._send(method, self.origin + path, usual | (headers or {}), json=json)

    def _is_elsewhere(self, url: str) -> bool:
        return not URL(url).absolute or origin_of(url) != self.origin

    async def _send(
        self, method: str, url: str, headers: dict[str, str], **options: Any
    ) -> Exchange:
        if self._is_elsewhere(url):
            raise Forbidden(f"a sign-in at {self.origin} may not submit anything to {url}")
        if method == "POST":
            headers = {**headers, "Origin": self.origin}
        if self.cookies:
            headers = {**headers, "Cookie": "; ".join(map("=".join, self.cookies.items()))}
        reply = await self._web.fetch(method, url, headers=headers, **options)
        for cookie in reply.headers.getall("Set-Cookie", []):
            name, _, value = cookie.partition(";")[0].strip().partition("=")
            self.cookies[name] = value
            if not value or re.search(r";\s*max-age=(0|-\d+)\s*(;|$)", cookie, re.IGNORECASE):
                del self.cookies[name]
        return reply


def _coming_from(page: Exchange) -> dict[str, str]:
    return {"Sec-Fetch-Site": "same-origin", "Referer": page.request.url}


def resolve(page: Exchange, link: str) -> str:
    try:
        return str(URL(page.request.url).join(URL(link)))
    except ValueError:
        raise Declined("following a malformed link", page) from None
