"""A did:web on a subdomain of the run's site, and calls that make the server fetch from there."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from atcontract.client.hosting import Site, Visit
from atcontract.client.oauth.clients import fresh_name
from atcontract.runner.dsl import Exchange

_DOCUMENT = "/.well-known/did.json"
_TRIES = 3
T = TypeVar("T")


async def through_site(call: Callable[[], Awaitable[T]], worked: Callable[[T], object]) -> T:
    """Repeat a call for which the server fetches from the run's site, until it has worked.

    That fetch may be lost or too slow, which says nothing of the server or of what it can reach.
    """
    for _ in range(_TRIES - 1):
        if worked(outcome := await call()):
            return outcome
    return await call()


async def ok_through_site(call: Callable[[], Awaitable[Exchange]]) -> Exchange:
    return await through_site(call, lambda reply: reply.ok)


@dataclass(frozen=True)
class WebDid:
    """A new DID whose document the run publishes, and can replace at any time."""

    site: Site
    label: str = field(default_factory=fresh_name)
    # The less usual of two valid forms: no @context, a relative key id and an absolute service id.
    plain: bool = False

    @property
    def did(self) -> str:
        return f"did:web:{self.site.host(self.label)}"

    def url(self, path: str = "") -> str:
        return self.site.url(path, self.label)

    def publish(self, **fields: Any) -> list[Visit]:
        """Returns the requests for this version of the document, as they arrive."""
        context = {} if self.plain else {"@context": ["https://www.w3.org/ns/did/v1"]}
        return self.site.publish(self.url(_DOCUMENT), {**context, "id": self.did, **fields})

    def withdraw(self) -> None:
        self.site.publish(self.url(_DOCUMENT), "", status=404)

    def publish_account(self, key: str, pds: str, handle: str | None = None) -> list[Visit]:
        """`key` is a did:key."""
        key_base, service_base = ("", self.did) if self.plain else (self.did, "")
        method = {"id": f"{key_base}#atproto", "type": "Multikey", "controller": self.did}
        service = {"id": f"{service_base}#atproto_pds", "type": "AtprotoPersonalDataServer"}
        return self.publish(
            alsoKnownAs=[f"at://{handle}"] if handle else [],
            verificationMethod=[{**method, "publicKeyMultibase": key.removeprefix("did:key:")}],
            service=[{**service, "serviceEndpoint": pds}],
        )
