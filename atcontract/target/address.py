"""Addresses as people type them."""

from yarl import URL

from atcontract.client.network import is_loopback
from atcontract.protocol.errors import InputError


def server_origin(typed: str, what: str = "the target") -> str:
    """The origin meant by a URL, a bare hostname or a pasted /xrpc/ address."""
    text = typed.strip().strip("<>\"'")
    try:
        url = URL(text if "://" in text else f"//{text}")
        plain = "http" if is_loopback(url.host or "") else "https"
        scheme = {"": plain, "ws": "http", "wss": "https"}.get(url.scheme, url.scheme)
        if scheme not in ("http", "https") or not url.host or " " in url.host:
            raise ValueError("write it like https://pds.example.com")
        return str(URL.build(scheme=scheme, host=url.host, port=url.explicit_port).origin())
    except (ValueError, IndexError) as problem:
        shown = text.rpartition("@")[2]
        raise InputError(f"{what}, {shown!r}, is not a server's address: {problem}") from None
