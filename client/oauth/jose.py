"""The JWTs that a client signs: DPoP proofs and client assertions."""

import json
import secrets
from base64 import urlsafe_b64encode
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from hashlib import sha256
from typing import Any


def base64url(data: bytes) -> str:
    return urlsafe_b64encode(data).decode().rstrip("=")


def s256(text: str) -> str:
    """The hash in a PKCE challenge, and in a proof's `ath`."""
    return base64url(sha256(text.encode(errors="replace")).digest())


def unique() -> str:
    """43 random characters, the shortest PKCE verifier."""
    return secrets.token_urlsafe(32)


class Key:
    """A new ES256 key."""

    def __init__(self) -> None:
        from joserfc.jwk import ECKey

        self.pair = ECKey.generate_key("P-256")
        self.public = self.pair.as_dict(private=False)
        self.thumbprint = self.pair.thumbprint()


@dataclass(frozen=True)
class Jwt:
    """In the header and the claims, None leaves a field out."""

    header: Mapping[str, Any]
    claims: Mapping[str, Any]
    key: Key

    def headed(self, **fields: Any) -> "Jwt":
        return replace(self, header={**self.header, **fields})

    def claiming(self, **fields: Any) -> "Jwt":
        return replace(self, claims={**self.claims, **fields})

    def signed_by(self, key: Key) -> "Jwt":
        return replace(self, key=key)

    def encode(self) -> str:
        from joserfc import jws
        from joserfc.jwk import OctKey

        header, payload = _given(self.header), json.dumps(_given(self.claims)).encode()
        if header["alg"] == "none":
            return f"{base64url(json.dumps(header).encode())}.{base64url(payload)}."
        if header["alg"] == "HS256":
            return jws.serialize_compact(header, payload, OctKey.import_key(header["jwk"]))
        return jws.serialize_compact(header, payload, self.key.pair)


# Changes a JWT before it is signed. None leaves it unsent.
Tamper = Callable[[Jwt], Jwt | None]


def untouched(jwt: Jwt) -> Jwt:
    return jwt


def withheld(_: Jwt) -> None:
    return None


def _given(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}
