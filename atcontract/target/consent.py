"""The user's agreement to new accounts, each of which costs a permanent DID."""

from collections.abc import Callable
from contextlib import suppress

from atcontract.client.errors import Inconclusive, NeedsOption, Skip
from atcontract.client.identity import claimed_handle, document_url, resolve_did
from atcontract.client.xrpc import Xrpc

Confirm = Callable[[str], bool]


class NoConsent(NeedsOption):
    """The user has not agreed to new accounts."""

    def __init__(self, cost: str) -> None:
        super().__init__(f"{cost}: agree with --yes, or name a private directory with --plc-url")
        self.cost = cost


class Consent:
    """Lets accounts be created on one server: freely if its directory is private, and
    otherwise only so many as the user has agreed to."""

    def __init__(
        self, server: Xrpc, confirm: Confirm, limit: int, *, private: bool, directory: str | None
    ) -> None:
        self.private = private
        self.limit = limit
        # How many DIDs the run has made, or may have.
        self.used = 0
        # Set if the first DID did not land in the private directory.
        self.problem: str | None = None
        self._server = server
        self._confirm = confirm
        self._directory = directory
        self._agreed: bool | None = None
        self._unconfirmed: str | None = None
        # Until then, accounts are created one at a time.
        self.confirmed = private and directory is None

    async def require(self, *, leaving: int = 0) -> None:
        """Skip unless one more DID may be made, with `leaving` more still allowed after it."""
        await self._confirm_directory()
        if self.problem:
            raise NeedsOption(f"needs a new account: {self.problem}")
        if self.private:
            return
        origin = self._server.origin
        cost = (
            f"each new account on {origin} leaves a permanent, public DID, and takes one of the "
            "host's places on a relay (100 by default), which deleting the account does not free"
        )
        if self._agreed is None:
            self._agreed = self._confirm(f"{cost[0].upper()}{cost[1:]}. Create up to {self.limit}?")
        if not self._agreed:
            raise NoConsent(cost)
        if self.used + leaving >= self.limit:
            raise NeedsOption(
                f"needs a new account: with a public directory, a run creates at most {self.limit} "
                "(--max-accounts)"
            )

    async def is_registered(self, did: str, handle: str) -> bool:
        """Whether the named directory has the DID with this handle. It spends no rate limit."""
        if self._directory and did.startswith("did:plc:"):
            with suppress(Skip, Inconclusive):
                document = await resolve_did(self._server, did, self._directory)
                return claimed_handle(document) == handle.lower()
        return False

    async def created(self, did: str) -> None:
        if self.private and not self.confirmed and did.startswith("did:plc:"):
            self._unconfirmed = did
            await self._confirm_directory()

    async def _confirm_directory(self) -> None:
        if not (did := self._unconfirmed):
            return
        found = await self._server.fetch("GET", document_url(did, self._directory))
        self._unconfirmed, self.confirmed = None, found.ok
        if not found.ok:
            self.problem = (
                f"{self._server.origin} did not register its new DID, {did}, at {self._directory}, "
                "so it may be using the public directory. No more accounts were created; "
                "check the server's PLC setting and --plc-url"
            )
