"""Addresses as people type them."""

import re
import unicodedata
from urllib.parse import unquote

from yarl import URL

from atcontract.client.network import is_loopback
from atcontract.protocol.errors import InputError

_HOST = re.compile(r"[\w:%-]+(\.[\w:%-]+)*")
_PROFILE_PAGE = re.compile(r"(?:https?://)?[^/]+/profile/([^/?#]+).*")


def unwrapped(typed: str) -> str:
    """Without quotes, or the invisible marks that apps put around a name that is copied."""
    return "".join(c for c in typed if unicodedata.category(c) != "Cf").strip().strip("<>\"'")


def named_account(text: str) -> str | None:
    """The handle or DID, where the text is clearly an account's and not a server's."""
    if page := _PROFILE_PAGE.fullmatch(text):
        return unquote(page[1]).removeprefix("@")
    if text.startswith(("did:", "@", "at://")):
        return text.removeprefix("at://").removeprefix("@").partition("/")[0]
    return None


def server_origin(typed: str, what: str = "the target") -> str:
    """The origin meant by a URL, a bare hostname or a pasted /xrpc/ address."""
    text = unwrapped(typed)
    try:
        url = URL(text if "://" in text else f"//{text}")
        host = (url.raw_host or "").removesuffix(".")
        plain = "http" if is_loopback(host) else "https"
        scheme = {"": plain, "ws": "http", "wss": "https"}.get(url.scheme, url.scheme)
        if (
            scheme not in ("http", "https")
            or not _HOST.fullmatch(host)
            or host in ("http", "https")
        ):
            raise ValueError("write it like https://pds.example.com")
        return str(URL.build(scheme=scheme, host=host, port=url.explicit_port).origin())
    except (ValueError, IndexError) as problem:
        shown = text.rpartition("@")[2]
        raise InputError(f"{what}, {shown!r}, is not a server's address: {problem}") from None
