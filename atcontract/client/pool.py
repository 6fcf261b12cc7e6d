"""What runs beneath httpx: dialling, proxies, TLS and connections kept for reuse.

httpx's own pool takes several times the CPU for a request, more with each open connection.
"""

import asyncio
import socket
import ssl
import time
from base64 import b64encode
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from urllib.request import getproxies, proxy_bypass

import httpx
from aiohappyeyeballs import start_connection

from atcontract.client.connection import Connection, ResponseStream
from atcontract.client.errors import NoAnswer, Refused, TlsFailed, Unresolved
from atcontract.client.network import AddressPolicy, Network, is_loopback
from atcontract.protocol.errors import InputError

# Idle connections go before Node's five seconds, so no write meets a dying one.
_KEEP_ALIVE = 4.0
# How long one address of a host may stay silent before the next is tried too (RFC 8305).
_NEXT_ADDRESS = 0.25
_CHUNK = 2**14
_PERIOD = ("notBefore", "notAfter")

# Open connections, each with the time when it was last used.
_Idle = list[tuple[Connection, float]]


class ConnectionPool(httpx.AsyncBaseTransport):
    """Sends each request to an address that the policy allows, or through a proxy."""

    def __init__(self, network: Network, policy: AddressPolicy, target: str) -> None:
        self._network = network
        self._policy = policy
        self._target = httpx.URL(target)
        self._proxies = {} if network.proxy else getproxies()
        self._idle: defaultdict[tuple[str, bytes], _Idle] = defaultdict(list)
        if network.ca_file:
            self._trust  # noqa: B018 (a bad file is refused before any request)

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        """`request.url` is the origin alone, and the `target` extension has the rest as it is sent.

        The `watch` extension is told which connection carries the request.
        """
        origin, target, headers = request.url, request.extensions["target"], request.headers.raw
        if proxy := self._proxy_for(origin):
            with _resolving(origin.host):
                await self._policy.admit(*_address(origin))
            if origin.scheme == "http":
                target, headers = b"http://" + origin.netloc + target, headers + _login(proxy)
        idle = self._idle[origin.scheme, origin.netloc]
        connection = _reuse(idle) or await self._open(origin, proxy)
        request.extensions["watch"](connection)
        stream = ResponseStream(
            connection, request.method, lambda kept: idle.append((kept, time.monotonic()))
        )
        try:
            body = await request.aread()
            if (b"Transfer-Encoding", b"chunked") in headers:
                body = _in_chunks(body)
            connection.write(_head(request.method, target, headers) + body)
            await stream.read_head()
        except BaseException:
            connection.close()
            raise
        # The headers go round httpx, which would keep cookies and reject a malformed Location.
        return httpx.Response(stream.status, stream=stream, extensions={"stream": stream})

    async def aclose(self) -> None:
        for idle in self._idle.values():
            for connection, _ in idle:
                connection.close()
        self._idle.clear()
        await asyncio.sleep(0)  # Sockets close on the loop's next turn.

    def _proxy_for(self, origin: httpx.URL) -> httpx.URL | None:
        proxy = self._network.proxy
        if self._policy.zone != "loopback" and origin.scheme in self._proxies:
            proxy = None if proxy_bypass(origin.host) else self._proxies[origin.scheme]
        if not proxy or (is_loopback(origin.host) and origin != self._target):
            return None
        return httpx.URL(proxy if "://" in proxy else f"http://{proxy}")

    async def _open(self, origin: httpx.URL, proxy: httpx.URL | None) -> Connection:
        first = proxy or origin
        connection = await self._dial(*_address(first), trusted=proxy is not None)
        try:
            if first.scheme == "https":
                await self._secure(connection, first)
            if proxy and origin.scheme == "https":
                await _tunnel(connection, origin, proxy)
                await self._secure(connection, origin)
            if origin.scheme == "https":
                certificate = connection.transport.get_extra_info("peercert")
                start, end = (ssl.cert_time_to_seconds(certificate[name]) for name in _PERIOD)
                connection.certificate_period = start, end
        except BaseException:
            connection.close()
            raise
        return connection

    async def _dial(self, host: str, port: int, *, trusted: bool) -> Connection:
        with _resolving(host):
            found = await (self._policy.look_up if trusted else self._policy.resolve)(host, port)
        addresses = [
            (socket.AF_INET6 if ":" in each[0] else socket.AF_INET, socket.SOCK_STREAM, 0, "", each)
            for each in found
        ]
        try:
            opened = await start_connection(addresses, happy_eyeballs_delay=_NEXT_ADDRESS)
        except OSError as problem:
            raise Refused(f"nothing accepts connections on {host}:{port}") from problem
        # asyncio leaves this out for a socket that it did not make itself.
        opened.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        return (await asyncio.get_running_loop().create_connection(Connection, sock=opened))[1]

    async def _secure(self, connection: Connection, origin: httpx.URL) -> None:
        try:
            await connection.start_tls(self._trust, origin.raw_host.decode())
        except ssl.SSLCertVerificationError as problem:
            why = f"the TLS certificate is not valid ({problem.verify_message})"
            raise TlsFailed(why) from problem
        except OSError as problem:
            why = getattr(problem, "reason", None) or "the server closed the connection"
            raise TlsFailed(f"the TLS handshake failed ({why})") from problem

    @cached_property
    def _trust(self) -> ssl.SSLContext:
        """Loaded on first use, which a run over plain HTTP never comes to."""
        context = ssl.create_default_context()
        context.set_alpn_protocols(["http/1.1"])
        if path := self._network.ca_file:
            try:
                context.load_verify_locations(path)
            except OSError as problem:
                raise InputError(f"{path} is not a file of PEM certificates: {problem}") from None
        return context


def _reuse(idle: _Idle) -> Connection | None:
    while idle:
        connection, since = idle.pop()
        if connection.quiet and time.monotonic() - since < _KEEP_ALIVE:
            return connection
        connection.close()
    return None


@contextmanager
def _resolving(host: str) -> Iterator[None]:
    try:
        yield
    except (OSError, UnicodeError) as problem:
        raise Unresolved(f"the name {host} does not resolve") from problem


def _address(origin: httpx.URL) -> tuple[str, int]:
    return origin.raw_host.decode(), origin.port or (443 if origin.scheme == "https" else 80)


def _head(method: str, target: bytes, headers: list[tuple[bytes, bytes]]) -> bytes:
    fields = b"".join(b"%b: %b\r\n" % field for field in headers)
    return b"%b %b HTTP/1.1\r\n%b\r\n" % (method.encode(), target, fields)


def _in_chunks(body: bytes) -> bytes:
    chunks = [body[start : start + _CHUNK] for start in range(0, len(body), _CHUNK)]
    return b"".join(b"%x\r\n%b\r\n" % (len(chunk), chunk) for chunk in [*chunks, b""])


def _login(proxy: httpx.URL) -> list[tuple[bytes, bytes]]:
    credentials = b64encode(f"{proxy.username}:{proxy.password}".encode())
    return [(b"Proxy-Authorization", b"Basic " + credentials)] if proxy.userinfo else []


async def _tunnel(connection: Connection, origin: httpx.URL, proxy: httpx.URL) -> None:
    place = origin.netloc if origin.port else origin.netloc + b":443"
    connection.write(_head("CONNECT", place, [(b"Host", place), *_login(proxy)]))
    answer = ResponseStream(connection, "CONNECT", Connection.close)
    await answer.read_head()
    if answer.status // 100 != 2:
        raise NoAnswer(f"the proxy refused to connect, with {answer.status}")
