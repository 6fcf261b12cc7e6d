"""The JWTs that a client signs: DPoP proofs and client assertions."""

import hmac
import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from hashlib import sha256
from typing import Any

from atcontract.protocol.jwt import base64url, from_base64url, write_jwt


def s256(text: str) -> str:
    """The hash in a PKCE challenge, and in a proof's `ath`."""
    return base64url(sha256(text.encode(errors="replace")).digest())


def unique() -> str:
    """43 random characters, the shortest PKCE verifier."""
    return secrets.token_urlsafe(32)


class Key:
    """A new ES256 key."""

    def __init__(self) -> None:
        # These are slow to load, and a read-only run makes no key.
        from joserfc.jwk import ECKey

        from atcontract.protocol.keys import PrivateKey

        pair = ECKey.generate_key("P-256")
        self.public, self.private = pair.as_dict(private=False), pair.as_dict(private=True)
        self.thumbprint = pair.thumbprint()
        self.signer = PrivateKey("p256", from_base64url(str(self.private["d"])))


@dataclass(frozen=True)
class Jwt:
    """In the header and the claims, None leaves a field out."""

    header: Mapping[str, Any]
    claims: Mapping[str, Any]
    key: Key
    high_s: bool = False

    def headed(self, **fields: Any) -> "Jwt":
        return replace(self, header={**self.header, **fields})

    def claiming(self, **fields: Any) -> "Jwt":
        return replace(self, claims={**self.claims, **fields})

    def encode(self) -> str:
        return write_jwt(self.header, self.claims, self._signature)

    def _signature(self, message: bytes) -> bytes:
        # A JOSE library picks either form of S at random, and verdicts must not vary.
        if self.header["alg"] == "ES256":
            return self.key.signer.sign(message, high_s=self.high_s)
        if self.header["alg"] == "HS256":
            return hmac.digest(from_base64url(self.header["jwk"]["k"]), message, sha256)
        return b""


# Changes a JWT before it is signed. None leaves it unsent.
Tamper = Callable[[Jwt], Jwt | None]


def untouched(jwt: Jwt) -> Jwt:
    return jwt


def with_high_s(jwt: Jwt) -> Jwt:
    """As valid in JOSE as the low form, which is all that repositories allow."""
    return replace(jwt, high_s=True)


def forged(jwt: Jwt) -> Jwt:
    return replace(jwt, key=Key())


def withheld(_: Jwt) -> None:
    return None
