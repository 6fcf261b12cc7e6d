"""A did:web on a subdomain of the run's site."""

from dataclasses import dataclass, field
from typing import Any

from atcontract.client.hosting import Site, Visit
from atcontract.client.oauth.clients import fresh_name


@dataclass(frozen=True)
class WebDid:
    """A new DID whose document the run publishes, and can replace at any time."""

    site: Site
    label: str = field(default_factory=fresh_name)

    @property
    def did(self) -> str:
        return f"did:web:{self.site.host(self.label)}"

    def url(self, path: str = "") -> str:
        return self.site.url(path, self.label)

    def publish(self, **fields: Any) -> list[Visit]:
        """Returns the requests for this version of the document, as they arrive."""
        document = {"@context": ["https://www.w3.org/ns/did/v1"], "id": self.did, **fields}
        return self.site.publish(self.url("/.well-known/did.json"), document)

    def publish_account(self, key: str, pds: str, handle: str | None = None) -> list[Visit]:
        """`key` is a did:key."""
        method = {"id": f"{self.did}#atproto", "type": "Multikey", "controller": self.did}
        service = {"id": "#atproto_pds", "type": "AtprotoPersonalDataServer"}
        return self.publish(
            alsoKnownAs=[f"at://{handle}"] if handle else [],
            verificationMethod=[{**method, "publicKeyMultibase": key.removeprefix("did:key:")}],
            service=[{**service, "serviceEndpoint": pds}],
        )
