"""Tranquil PDS, whose pages call a JSON API."""

from typing import Any

from yarl import URL

from atcontract.client.exchange import Exchange
from atcontract.client.oauth.browser import Callback
from atcontract.client.oauth.drivers.driver import Driver, accepted, parameter
from atcontract.client.xrpc import query_string

_CONSENT = "/oauth/authorize/consent"
_REMEMBERED = "/app/oauth/accounts"


class Tranquil(Driver):
    """Works Tranquil's sign-in pages through their JSON API."""

    @staticmethod
    def recognises(page: Exchange) -> bool:
        return URL(page.request.url).path in ("/app/oauth/login", _REMEMBERED)

    async def decide(self, page: Exchange, *, approving: bool) -> Exchange | Callback:
        if not approving:
            return await self._submit(page, "/oauth/authorize/deny")
        if URL(page.request.url).path == _REMEMBERED:
            return await self.choose_account(page)
        credentials = {"username": self.login.handle, "password": self.login.password}
        return await self._submit(page, "/oauth/authorize", remember_device=True, **credentials)

    async def choose_account(self, page: Exchange) -> Exchange | Callback:
        return await self._submit(page, "/oauth/authorize/select", did=self.login.did)

    async def _submit(self, page: Exchange, path: str, **fields: Any) -> Exchange | Callback:
        """Send the page's form, and consent to everything if that is asked next."""
        call, pending = self.browser.call, {"request_uri": parameter(page, "request_uri")}
        reply = await call(page, path, pending | fields)
        if "/oauth/consent" in str(accepted(reply).get("redirect_uri")):
            offer = accepted(await call(page, f"{_CONSENT}?{query_string(pending)}"))
            count = len(offer.need(list, "scopes"))
            scopes = [offer.get("scopes", index, "scope") for index in range(count)]
            consent = {**pending, "approved_scopes": scopes, "remember": False}
            reply = await call(page, _CONSENT, consent)
        return await self.follow(page, reply, "redirect_uri")
