"""Reading and writing JWTs. Signing and verifying are left to the caller."""

import json
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Token:
    """A JWT taken apart, not verified. `signed` is the text that the signature covers."""

    header: dict[str, Any]
    claims: dict[str, Any]
    signed: str
    signature: bytes


def base64url(data: bytes) -> str:
    return urlsafe_b64encode(data).decode().rstrip("=")


def from_base64url(text: str) -> bytes:
    return urlsafe_b64decode(text + "==")


def segment(fields: Mapping[str, Any]) -> str:
    """A header or a set of claims, encoded. None leaves a field out."""
    given = {name: value for name, value in fields.items() if value is not None}
    return base64url(json.dumps(given, separators=(",", ":")).encode())


def write_jwt(
    header: Mapping[str, Any], claims: Mapping[str, Any], sign: Callable[[bytes], bytes]
) -> str:
    signed = f"{segment(header)}.{segment(claims)}"
    return f"{signed}.{base64url(sign(signed.encode()))}"


def read_jwt(token: object) -> Token | None:
    """None for anything but a signed JWT."""
    if not isinstance(token, str) or not token.isascii():
        return None
    try:
        header, claims, signature = map(from_base64url, token.split("."))
        parts = json.loads(header), json.loads(claims)
    except (ValueError, RecursionError):
        return None
    if not all(isinstance(part, dict) for part in parts):
        return None
    return Token(*parts, token.rpartition(".")[0], signature)
