"""The apps that a run poses as. Each is new, so no cache or earlier session can interfere."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from yarl import URL

from atcontract.client.oauth.jose import Key
from atcontract.client.xrpc import query_string


@dataclass(frozen=True)
class Client:
    """An OAuth client, as the authorization server knows it."""

    id: str
    redirect_uri: str
    scope: str
    # Only a confidential client has one.
    key: Key | None = None


def fresh_name() -> str:
    return f"atc{secrets.token_hex(6)}"


def localhost_client(scope: str, redirect_uri: str) -> Client:
    declared = {"redirect_uri": str(URL(redirect_uri).with_port(None)), "scope": scope}
    return Client(f"http://localhost?{query_string(declared)}", redirect_uri, scope)


def metadata(client: Client, **changes: Any) -> dict[str, Any]:
    """The client's metadata document. A change to None leaves a field out."""
    document = {
        "client_id": client.id,
        "client_name": "atcontract",
        "application_type": "web",
        "redirect_uris": [client.redirect_uri],
        "scope": client.scope,
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
        "dpop_bound_access_tokens": True,
        "token_endpoint_auth_method": "private_key_jwt" if client.key else "none",
        "token_endpoint_auth_signing_alg": client.key and "ES256",
        "jwks": client.key and key_set([client.key]),
    }
    return {name: value for name, value in (document | changes).items() if value is not None}


def key_set(keys: Sequence[Key]) -> dict[str, Any]:
    return {"keys": [{**k.public, "kid": k.thumbprint, "alg": "ES256", "use": "sig"} for k in keys]}
