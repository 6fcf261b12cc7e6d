"""Tranquil PDS, whose pages call a JSON API."""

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
        call, login = self.browser.call, self.login
        pending = {"request_uri": parameter(page, "request_uri")}
        if not approving:
            reply = await call(page, "/oauth/authorize/deny", pending)
        elif URL(page.request.url).path == _REMEMBERED:
            reply = await call(page, "/oauth/authorize/select", {**pending, "did": login.did})
        else:
            fields = {"username": login.handle, "password": login.password, "remember_device": True}
            reply = await call(page, "/oauth/authorize", pending | fields)
        if "/oauth/consent" in str(accepted(reply).get("redirect_uri")):
            offer = accepted(await call(page, f"{_CONSENT}?{query_string(pending)}"))
            count = len(offer.need(list, "scopes"))
            scopes = [offer.get("scopes", index, "scope") for index in range(count)]
            consent = {**pending, "approved_scopes": scopes, "remember": False}
            reply = await call(page, _CONSENT, consent)
        return await self.follow(page, reply, "redirect_uri")
