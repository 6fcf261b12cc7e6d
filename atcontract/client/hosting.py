"""The site on which a run hosts what the server under test must fetch.

It listens on plain HTTP. The server reaches it at a public https origin, through a tunnel or
the local stack's routing, and at any subdomain of that origin.
"""

import gzip
import json
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from multidict import CIMultiDictProxy
from yarl import URL

from atcontract.protocol.errors import InputError

if TYPE_CHECKING:
    from aiohttp.web import BaseRequest, StreamResponse

# Where the local stack's DNS stub asks for the TXT records that a run has published.
TXT_PATH = "/.atcontract/txt"


@dataclass(frozen=True)
class Visit:
    """A request that reached the site. `url` is its public address."""

    method: str
    url: URL
    headers: CIMultiDictProxy[str]
    body: bytes


@dataclass(frozen=True)
class Response:
    """What one of our own sites answers."""

    body: bytes = b""
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=dict)


Responder = Callable[[Visit], "Response | StreamResponse"]


def document_response(document: Any, status: int = 200) -> Response:
    """Text, bytes or a JSON value, with the content type that fits."""
    if isinstance(document, bytes):
        body, kind = document, "application/octet-stream"
    elif isinstance(document, str):
        body, kind = document.encode(), "text/plain"
    else:
        body, kind = json.dumps(document).encode(), "application/json"
    return Response(body, status, {"Content-Type": kind})


def host_and_port(address: str) -> tuple[str, int]:
    """Read `host:port`, or a port alone, which means loopback."""
    host, _, port = address.strip().rstrip("/").rpartition("://")[2].rpartition(":")
    if not port.isdecimal() or int(port) > 65535:
        raise InputError(f"{address!r} is no address to listen on. Write it like 127.0.0.1:8080.")
    return host.strip("[]") or "127.0.0.1", int(port)


def cannot_listen(host: str, port: int, problem: OSError) -> InputError:
    return InputError(f"Cannot listen on {host}:{port}: {problem.strerror}. Choose another port.")


@asynccontextmanager
async def listening(
    handler: Callable[["BaseRequest"], Awaitable["Response | StreamResponse"]],
    host: str = "127.0.0.1",
    port: int = 0,
    **parser_options: Any,
) -> AsyncIterator[int]:
    """Answer every HTTP request with `handler`. Yields the port."""
    from aiohttp import web  # It takes over 100 ms to load, and most runs serve nothing.

    async def answer(request: web.BaseRequest) -> web.StreamResponse:
        reply = await handler(request)
        return web.Response(**vars(reply)) if isinstance(reply, Response) else reply

    server = web.Server(answer, access_log=None, handler_cancellation=True, **parser_options)
    runner = web.ServerRunner(server, shutdown_timeout=0.1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as problem:
            raise cannot_listen(host, port, problem) from None
        yield runner.addresses[0][1]
    finally:
        await runner.cleanup()


class Site:
    """The documents that a run serves. Servers cache them, so give each a new name."""

    def __init__(self, origin: str) -> None:
        self.origin = URL(origin).origin()
        self._routes: dict[tuple[str | None, str], tuple[Responder, list[Visit]]] = {}
        self._txt: dict[str, list[str]] = {}

    def host(self, subdomain: str = "") -> str:
        return f"{subdomain}.{self.origin.host}".lstrip(".").lower()

    def url(self, path: str = "", subdomain: str = "") -> str:
        return f"{self.origin.with_host(self.host(subdomain))}{path}"

    def route(self, url: str, respond: Responder) -> list[Visit]:
        """Answer requests for `url`, by any method and with any query.

        Returns the list to which they are added as they arrive, before they are answered.
        """
        address = URL(url)
        visits: list[Visit] = []
        self._routes[address.host, address.path] = respond, visits
        return visits

    def publish(
        self,
        url: str,
        document: Any,
        content_type: str | None = None,
        *,
        status: int = 200,
        headers: Mapping[str, str] | None = None,
        compressed: bool = False,
    ) -> list[Visit]:
        """Serve text, bytes or a JSON value at `url`."""
        plain = document_response(document)
        body, usual = plain.body, {"Content-Type": content_type or plain.headers["Content-Type"]}
        if compressed:
            body, usual["Content-Encoding"] = gzip.compress(body), "gzip"
        return self.route(url, lambda _: Response(body, status, {**usual, **(headers or {})}))

    def publish_did(self, subdomain: str = "", **fields: Any) -> str:
        """Serve a did:web document with these fields. Returns the DID."""
        did = f"did:web:{self.host(subdomain)}"
        document = {"@context": ["https://www.w3.org/ns/did/v1"], "id": did, **fields}
        self.publish(self.url("/.well-known/did.json", subdomain), document)
        return did

    def publish_handle(self, subdomain: str, did: str) -> str:
        """Make a handle resolve to `did` over HTTPS. Returns the handle."""
        self.publish(self.url("/.well-known/atproto-did", subdomain), did)
        return self.host(subdomain)

    def publish_txt(self, name: str, *values: str) -> None:
        """Set a name's TXT records. Only the local stack's DNS stub serves them."""
        self._txt[name.lower()] = list(values)

    async def answer(self, request: "BaseRequest") -> "Response | StreamResponse":
        if request.path == TXT_PATH:
            return document_response(self._txt.get(request.query.get("name", ""), []))
        # Some tunnels put their own address in Host; such a request was for the origin itself.
        host = request.url.host or ""
        if not host.endswith(f".{self.host()}"):
            host = self.host()
        if (route := self._routes.get((host, request.path))) is None:
            return Response(status=404)
        respond, visits = route
        url = self.origin.with_host(host).join(request.rel_url)
        visits.append(visit := Visit(request.method, url, request.headers, await request.read()))
        return respond(visit)


@asynccontextmanager
async def open_site(fixture_url: str, fixture_listen: str) -> AsyncIterator[Site]:
    site = Site(fixture_url)
    async with listening(site.answer, *host_and_port(fixture_listen)):
        yield site
