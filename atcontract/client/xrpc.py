"""XRPC calls and plain fetches. A refusal is an answer like any other, and raises nothing."""

import json as json_module
from base64 import b64encode
from collections.abc import AsyncIterator, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass, field, replace
from typing import IO, Any, TypedDict, Unpack
from urllib.parse import quote, urlencode

from yarl import URL

from atcontract.client.exchange import Auth, Authorization, Exchange, Request
from atcontract.client.network import Network
from atcontract.client.socket import Socket
from atcontract.client.transport import Transport

Params = Mapping[str, Any]
_REDIRECTS = (301, 302, 303, 307, 308)


class Options(TypedDict, total=False):
    """See `Request`."""

    max_body: int
    truncate: bool
    retry: bool
    repeatable: bool
    chunked: bool
    into: IO[bytes]
    audited: bool


def query_string(params: Params | None) -> str:
    """Lists repeat the name, booleans are `true` and `false`, and None is left out."""
    pairs = [
        (name, json_module.dumps(item) if isinstance(item, bool) else item)
        for name, value in (params or {}).items()
        for item in (value if isinstance(value, list | tuple) else [value])
        if item is not None
    ]
    return urlencode(pairs, quote_via=quote, safe=":", errors="surrogatepass")


@dataclass(frozen=True)
class Xrpc:
    """One server, as seen by one caller."""

    transport: Transport
    origin: str
    auth: Auth | None = field(default=None, repr=False)

    def using(self, auth: Auth | None) -> "Xrpc":
        return replace(self, auth=auth)

    def bearer(self, token: str) -> "Xrpc":
        return self.using(Authorization(self.origin, f"Bearer {token}"))

    def basic(self, password: str, user: str = "admin") -> "Xrpc":
        credentials = b64encode(f"{user}:{password}".encode(errors="surrogatepass")).decode()
        return self.using(Authorization(self.origin, f"Basic {credentials}"))

    async def query(
        self,
        nsid: str,
        params: Params | None = None,
        *,
        headers: Mapping[str, str] | None = None,
        **options: Unpack[Options],
    ) -> Exchange:
        return await self.fetch("GET", f"/xrpc/{nsid}", params=params, headers=headers, **options)

    async def procedure(
        self,
        nsid: str,
        json: Any = None,
        *,
        params: Params | None = None,
        body: bytes | None = None,
        headers: Mapping[str, str] | None = None,
        **options: Unpack[Options],
    ) -> Exchange:
        path = f"/xrpc/{nsid}"
        return await self.fetch(
            "POST", path, params=params, json=json, body=body, headers=headers, **options
        )

    def subscribe(
        self, nsid: str, params: Params | None = None
    ) -> AbstractAsyncContextManager[Socket]:
        return self.transport.connect(Request("GET", self.url(f"/xrpc/{nsid}", params)))

    async def fetch(
        self,
        method: str,
        url: str,
        *,
        params: Params | None = None,
        json: Any = None,
        form: Params | None = None,
        body: bytes | None = None,
        headers: Mapping[str, str] | None = None,
        **options: Unpack[Options],
    ) -> Exchange:
        """Any request, to a path on this server or to an absolute URL."""
        typed = {}
        if json is not None:
            body = json_module.dumps(json, separators=(",", ":")).encode()
            typed = {"Content-Type": "application/json"}
        elif form is not None:
            body = query_string(form).encode()
            typed = {"Content-Type": "application/x-www-form-urlencoded"}
        headers = {**typed, **(headers or {})}
        if "into" in options:
            options["audited"] = False
        request = Request(method, self.url(url, params), headers, body, self.auth, **options)
        return await self.transport.send(request)

    async def follow(
        self,
        url: str,
        max_redirects: int,
        *,
        headers: Mapping[str, str] | None = None,
        **options: Unpack[Options],
    ) -> Exchange:
        """GET an absolute URL, and give the answer at the end of any redirects."""
        for _ in range(max_redirects + 1):
            reply = await self.fetch("GET", url, headers=headers, **options)
            if reply.status not in _REDIRECTS or "Location" not in reply.headers:
                break
            try:
                url = str(URL(url, encoded=True).join(URL(reply.headers["Location"], encoded=True)))
            except ValueError:
                break
        return reply

    def url(self, path: str, params: Params | None = None) -> str:
        url = self.origin + path if path.startswith("/") else path
        query = query_string(params)
        return f"{url}{'&' if '?' in url else '?'}{query}" if query else url


@asynccontextmanager
async def open_server(url: str, network: Network | None = None) -> AsyncIterator[Xrpc]:
    """A server of our own, such as a mail sink, on a transport apart from the run's."""
    async with Transport(url, network) as transport:
        yield Xrpc(transport, transport.target)
