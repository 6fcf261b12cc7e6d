"""Playing the user's part in an app's OAuth flow."""

from contextlib import AsyncExitStack, suppress

from yarl import URL

from atcontract.client.errors import Inconclusive, NeedsOption, Skip
from atcontract.client.oauth.browser import Browser, Declined
from atcontract.client.oauth.drivers.driver import SignInDetails
from atcontract.client.oauth.person import ScriptedUser
from atcontract.client.xrpc import Xrpc
from atcontract.testing.bridge import Bridge, PdsError
from atcontract.testing.user import User


class ApproveOAuth:
    """Opens an authorization URL as a test's account, signs in and consents."""

    def __init__(
        self, server: Xrpc, auth_server: str | None, bridge: Bridge, held: AsyncExitStack
    ) -> None:
        self._server, self._auth_server = server, auth_server
        self._bridge, self._held = bridge, held

    def __repr__(self) -> str:
        return f"<approve_oauth on {self._auth_server or self._server.origin}>"

    def __call__(self, url: object, user: User, *, deny: bool = False) -> str:
        """Returns the app's callback URL, with `code` or `error`. It is not requested."""
        __tracebackhide__ = True
        return self._bridge.run(self._visit(URL(str(url)), user, deny))

    async def aio(self, url: object, user: User, *, deny: bool = False) -> str:
        """The same, without blocking the caller's event loop."""
        __tracebackhide__ = True
        return await self._bridge.wait(self._visit(URL(str(url)), user, deny))

    async def _visit(self, url: URL, user: User, deny: bool) -> str:
        if not url.absolute:
            raise PdsError(f"{str(url)!r} is not an authorization URL")
        origin = str(url.origin())
        if origin not in (self._server.origin, self._auth_server):
            raise PdsError(
                f"the authorization URL is at {origin}, not at {self._server.origin}. A password "
                "goes there only if you name it in ATCONTRACT_AUTH_SERVER"
            )
        # A new browser each time, so that an earlier sign-in cannot skip the consent page.
        login = SignInDetails(user.did, user.handle, user.password.get_secret_value())
        visitor = ScriptedUser(Browser(self._server, origin), login)
        self._held.push_async_callback(_sign_out, visitor)
        try:
            callback = await (visitor.deny if deny else visitor.approve)(str(url))
        except NeedsOption:
            raise PdsError(f"atcontract has no driver for the sign-in page at {origin}") from None
        except Declined as refusal:
            hint = ". OAuth needs the account's main password, not an app password"
            signing_in = refusal.reply.request.method == "POST"
            raise PdsError(f"{refusal}{hint if signing_in else ''}") from None
        return str(callback.url)


async def _sign_out(visitor: ScriptedUser) -> None:
    with suppress(Skip, Inconclusive):
        await visitor.sign_out()
