"""The user's agreement to new accounts, each of which costs a permanent DID."""

from collections.abc import Callable

from atcontract.client.errors import NeedsOption
from atcontract.client.xrpc import Xrpc

Confirm = Callable[[str], bool]


class NoConsent(NeedsOption):
    """The user has not agreed to new accounts."""

    def __init__(self, cost: str) -> None:
        super().__init__(cost)
        self.cost = cost

    def __str__(self) -> str:
        return f"{self.cost}: agree with --yes"


def decline(question: str) -> bool:
    return False


class Consent:
    """Asks once for one server."""

    def __init__(self, server: Xrpc, confirm: Confirm) -> None:
        self._server = server
        self._confirm = confirm
        self._given: bool | None = None

    async def require(self) -> None:
        origin = self._server.origin
        cost = f"each new account on {origin} leaves a permanent, public DID"
        if self._given is None:
            local = await self._server.transport.policy.zone_of(origin) == "loopback"
            if self._given is None:
                self._given = local or self._confirm(f"{cost.capitalize()}. Go on?")
        if not self._given:
            raise NoConsent(cost)
