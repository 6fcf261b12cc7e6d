"""Taking a token apart and forging one. A token need not be a JWT."""

import json
from base64 import urlsafe_b64decode
from dataclasses import dataclass
from typing import Any

from atcontract.client.oauth.jose import base64url


@dataclass(frozen=True)
class Token:
    header: dict[str, Any]
    claims: dict[str, Any]
    # The text that the signature covers.
    signed: str
    signature: bytes


def _decoded(part: str) -> bytes:
    return urlsafe_b64decode(part + "==")


def _encoded(part: dict[str, Any]) -> str:
    return base64url(json.dumps(part, separators=(",", ":")).encode())


def read_jwt(token: object) -> Token | None:
    """None for anything but a signed JWT."""
    if not isinstance(token, str) or not token.isascii():
        return None
    try:
        header, claims, signature = map(_decoded, token.split("."))
        parts = json.loads(header), json.loads(claims)
    except (ValueError, RecursionError):
        return None
    if not all(isinstance(part, dict) for part in parts):
        return None
    return Token(*parts, token.rpartition(".")[0], signature)


def unsigned(jwt: Token) -> str:
    return f"{_encoded({**jwt.header, 'alg': 'none'})}.{_encoded(jwt.claims)}."


def forgeries(token: str) -> dict[str, str]:
    """Tokens that the issuer of this one never made, by what was done to them."""
    jwt = read_jwt(token)
    if jwt is None:
        middle = len(token) // 2
        other = "1" if token[middle : middle + 1] == "0" else "0"
        return {
            "one character changed": token[:middle] + other + token[middle + 1 :],
            "its second half cut off": token[:middle],
        }
    header, _, signature = token.split(".")
    return {
        "another signature": f"{jwt.signed}.{base64url(jwt.signature[::-1])}",
        "an empty signature": f"{jwt.signed}.",
        "alg none": unsigned(jwt),
        "a claim added": f"{header}.{_encoded({**jwt.claims, 'atcontract': 1})}.{signature}",
    }
