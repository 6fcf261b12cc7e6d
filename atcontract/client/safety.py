"""Which requests may be sent at all. The rules about addresses are in `network`."""

import re
from collections.abc import Container

from yarl import URL

from atcontract.client.errors import Forbidden
from atcontract.client.exchange import Request
from atcontract.client.secrets import basic_password

_CREDENTIAL_HEADERS = frozenset({"authorization", "cookie"})
_LINE_BREAK = re.compile(r"[\r\n\0]")


def require_well_formed(request: Request) -> None:
    try:
        url, _ = URL(request.url), request.origin
    except (ValueError, IndexError):
        raise Forbidden(f"{request.url} is not a URL that can be fetched") from None
    if url.scheme not in ("http", "https") or url.raw_user or url.raw_password:
        raise Forbidden(f"{request.url} is not a plain http(s) URL")
    if " " in request.url or any(map(_LINE_BREAK.search, [request.url, *request.headers.values()])):
        raise Forbidden("a value from the server cannot be sent back in a header or URL")


def require_read_only(request: Request, passwords: Container[str]) -> None:
    if not request.safe:
        raise Forbidden(f"a read-only run sends no {request.method}; use --mode mutate")
    if any(basic_password(value) in passwords for value in request.headers.values()):
        raise Forbidden("a read-only run sends no password; use --mode mutate")


def require_named(request: Request, named: Container[str]) -> None:
    if request.origin not in named and (
        not request.safe or any(name.lower() in _CREDENTIAL_HEADERS for name in request.headers)
    ):
        raise Forbidden(
            f"writes and credentials go only to servers that you named; if {request.origin} is "
            "this server's authorization server, name it with --auth-server"
        )
