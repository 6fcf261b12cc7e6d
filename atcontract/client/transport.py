"""The one door to the network. Every safety rule about requests, and every limit, is here."""

import asyncio
import math
import ssl
import time
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from contextvars import ContextVar
from email.utils import parsedate_to_datetime
from typing import Self
from urllib.request import getproxies, proxy_bypass

import aiohttp
from yarl import URL

from atcontract.client.errors import BrokenOff, Forbidden, Inconclusive, NoAnswer, TooLarge
from atcontract.client.exchange import Exchange, Request, origin_of
from atcontract.client.memory import Memory, letting_go
from atcontract.client.network import AddressPolicy, Network, is_loopback
from atcontract.client.secrets import Secrets
from atcontract.client.socket import MAX_FRAME, Socket, UpgradeRefused
from atcontract.protocol.errors import InputError

MAX_429_WAIT = 30.0
MAX_RUN_BYTES = 256 * 2**20
# After this many failures in a row, an origin counts as down and is asked no more.
MAX_FAILURES = 16
# The clean-up may take as long as this many requests that time out.
CLEAN_UP_TIMEOUTS = 20

_SAFE_METHODS = frozenset({"GET", "HEAD", "OPTIONS"})
_CREDENTIAL_HEADERS = frozenset({"authorization", "cookie"})

# The current task's latest exchange: the default evidence for a finding.
latest_exchange: ContextVar[Exchange | None] = ContextVar("latest_exchange", default=None)


class Transport:
    """`named` lists the other origins that the user gave. Only those and the target ever
    receive a write or a credential. Redirects are never followed."""

    def __init__(
        self,
        target: str,
        network: Network | None = None,
        *,
        named: Sequence[str] = (),
        readonly: bool = False,
    ) -> None:
        self.target = origin_of(target)
        self.network = network or Network()
        self.readonly = readonly
        self.secrets = Secrets()
        self.secrets.add(*self.network.headers.values(), URL(self.network.proxy or "").password)
        self.observers: list[Callable[[Exchange], None]] = []
        # Called before each attempt is sent. They stop it by raising Skip.
        self.guards: list[Callable[[Request], None]] = []
        self.named = {self.target, *map(origin_of, named)}
        self._slots = asyncio.Semaphore(self.network.concurrency)
        self._failures: dict[str, list[str]] = {}
        self._bytes_left = MAX_RUN_BYTES
        self._memory = Memory()
        self._closes_at = math.inf
        self._writes: set[asyncio.Task[Exchange]] = set()

    async def __aenter__(self) -> Self:
        trust = _trust(self.network)
        self._proxies = getproxies()
        proxies = [self.network.proxy or "", *self._proxies.values()]
        self.policy = AddressPolicy(
            self.network, [*self.named, *(p for p in proxies if "://" in p)]
        )
        self.policy.zone = await self.policy.zone_of(self.target)
        self._session = aiohttp.ClientSession(
            # Idle connections go before Node's five seconds, so no write meets a dying one.
            connector=aiohttp.TCPConnector(
                resolver=self.policy, limit=0, keepalive_timeout=4, ssl=trust
            ),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={"User-Agent": "atcontract"},
            skip_auto_headers=["Content-Type"],
            timeout=aiohttp.ClientTimeout(total=None),
            middlewares=[_refuse_all_but_upgrade],
        )
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._session.close()

    @property
    def loopback(self) -> bool:
        return self.policy.zone == "loopback"

    async def send(self, request: Request) -> Exchange:
        give_up_at = time.monotonic() + MAX_429_WAIT
        while True:
            once = request.auth(request, self._once) if request.auth else self._once(request)
            exchange = await once
            if exchange.status != 429 or not request.wait_out_429:
                return exchange
            delay = _retry_delay(exchange)
            if time.monotonic() + delay > give_up_at:
                self._failed(request, "it keeps answering 429")
                raise Inconclusive(
                    f"rate limited for longer than {MAX_429_WAIT:.0f} s; run again later, "
                    "or give the server's bypass key with --header"
                )
            await asyncio.sleep(delay)

    @asynccontextmanager
    async def connect(self, request: Request) -> AsyncIterator[Socket]:
        """Open a WebSocket at an http(s) URL, or raise UpgradeRefused."""
        proxy = await self._admit(request)
        give_up_at = time.monotonic() + MAX_429_WAIT
        while True:
            try:
                with self._answering(request):
                    async with asyncio.timeout(self.network.timeout):
                        connection = await self._session.ws_connect(
                            URL(request.url, encoded=True),
                            headers=self._headers(request),
                            proxy=proxy,
                            max_msg_size=MAX_FRAME,
                            decode_text=False,
                        )
                break
            except _NotUpgraded as answer:
                exchange = Exchange(request, *answer.args)
            latest_exchange.set(exchange)
            if exchange.status != 429:
                raise UpgradeRefused(exchange)
            if time.monotonic() + _retry_delay(exchange) > give_up_at:
                raise Inconclusive("rate limited while opening the stream")
            await asyncio.sleep(_retry_delay(exchange))
        handshake = Exchange(request, 101)
        latest_exchange.set(handshake)
        socket = Socket(connection, handshake, self._memory)
        try:
            yield socket
        finally:
            await socket.close()

    def forgive(self) -> None:
        """Give servers that were written off another chance."""
        self._failures = {origin: why[: MAX_FAILURES - 2] for origin, why in self._failures.items()}

    def wind_down(self, after: float = 0.0) -> None:
        """From then on there is only the time for a clean-up, which a server could drag out."""
        self._closes_at = time.monotonic() + after + CLEAN_UP_TIMEOUTS * self.network.timeout

    async def begin_clean_up(self) -> None:
        await asyncio.gather(*self._writes, return_exceptions=True)
        self.forgive()
        self.wind_down()
        self._memory.make_room()
        self._bytes_left = max(self._bytes_left, MAX_RUN_BYTES // 8)
        self.observers.clear()

    async def _once(self, request: Request) -> Exchange:
        async with self._slots:
            proxy = await self._admit(request)
            if request.method in _SAFE_METHODS:
                exchange = await self._exchange(request, proxy)
            else:
                # A write abandoned on Ctrl-C could land after the clean-up had looked for it.
                write = asyncio.create_task(self._exchange(request, proxy))
                self._writes.add(write)
                write.add_done_callback(self._settled)
                exchange = await asyncio.shield(write)
        latest_exchange.set(exchange)
        for observe in self.observers:
            observe(exchange)
        return exchange

    def _settled(self, write: asyncio.Task[Exchange]) -> None:
        self._writes.discard(write)
        if not write.cancelled():
            # If its caller is gone, asyncio would print the failure that nobody asked for.
            write.exception()

    async def _admit(self, request: Request) -> str | None:
        """Apply the safety rules, and return the proxy to go through."""
        try:
            url, origin = URL(request.url), request.origin
        except (ValueError, IndexError):
            raise Forbidden(f"{request.url} is not a URL that can be fetched") from None
        if url.scheme not in ("http", "https") or url.raw_user or url.raw_password:
            raise Forbidden(f"{request.url} is not a plain http(s) URL")
        writes = request.method not in _SAFE_METHODS
        if writes and self.readonly:
            raise Forbidden(f"a read-only run sends no {request.method}; use --mode mutate")
        if origin not in self.named and (
            writes or any(name.lower() in _CREDENTIAL_HEADERS for name in request.headers)
        ):
            raise Forbidden(
                f"writes and credentials go only to servers that you named; if {origin} is "
                "this server's authorization server, name it with --auth-server"
            )
        if any(
            "\r" in value or "\n" in value or "\0" in value for value in request.headers.values()
        ):
            raise Forbidden("a value from the server cannot be sent back in a header")
        for guard in self.guards:
            guard(request)
        if time.monotonic() > self._closes_at:
            raise NoAnswer(f"the clean-up took over {CLEAN_UP_TIMEOUTS} times --timeout")
        failures = self._failures.get(origin, [])
        if len(failures) >= MAX_FAILURES:
            raise NoAnswer(f"gave up on {origin}: {failures[-1]}")
        proxy = self._proxy_for(url)
        with self._answering(request):
            await self.policy.admit(url, proxied=bool(proxy))
        return proxy

    def _proxy_for(self, url: URL) -> str | None:
        host = url.host or ""
        if is_loopback(host) and str(url.origin()) != self.target:
            return None
        if self.network.proxy or self.loopback or not self._proxies or proxy_bypass(host):
            return self.network.proxy
        return self._proxies.get(url.scheme)

    def _headers(self, request: Request) -> dict[str, str]:
        extra = self.network.headers if request.origin == self.target else {}
        return {**extra, **request.headers}

    async def _exchange(self, request: Request, proxy: str | None) -> Exchange:
        with self._answering(request), letting_go():
            return self._accept(await self._fetch(request, proxy))

    async def _fetch(self, request: Request, proxy: str | None) -> Exchange:
        started = time.monotonic()
        async with (
            asyncio.timeout(self.network.timeout),
            self._session.request(
                request.method,
                URL(request.url, encoded=True),
                headers=self._headers(request),
                data=request.body,
                proxy=proxy,
                allow_redirects=False,
                middlewares=(),
            ) as response,
        ):
            body = await self._read(response, request.max_body)
        truncated = len(body) > request.max_body
        if truncated and not request.truncate:
            raise TooLarge(f"the answer is over the limit of {request.max_body:,} bytes")
        seconds = time.monotonic() - started
        body = body[: request.max_body]
        return Exchange(request, response.status, response.headers, body, truncated, seconds)

    def _accept(self, exchange: Exchange) -> Exchange:
        # Only bytes are wanted from a download that may be cut short.
        parsed = None if exchange.request.truncate and exchange.ok else exchange.json
        self._memory.hold(exchange, exchange.body, parsed)
        self.secrets.learn(exchange)
        if exchange.status != 429:
            self._failures.pop(exchange.request.origin, None)
        return exchange

    async def _read(self, response: aiohttp.ClientResponse, limit: int) -> bytes:
        """The decompressed body, stopping as soon as it is known to be over the limit."""
        body = bytearray()
        while len(body) <= limit and (chunk := await response.content.read(2**16)):
            body += chunk
            self._bytes_left -= len(chunk)
            if self._bytes_left < 0:
                raise TooLarge(f"the run has read its limit of {MAX_RUN_BYTES:,} bytes")
        return bytes(body)

    @contextmanager
    def _answering(self, request: Request) -> Iterator[None]:
        try:
            yield
        except (aiohttp.ClientError, OSError, ValueError, TooLarge) as problem:
            timed_out = isinstance(problem, TimeoutError)
            why = f"no full answer in {self.network.timeout:g} s" if timed_out else _cause(problem)
            self._failed(request, why)
            where = request.url.partition("?")[0]
            kind = BrokenOff if isinstance(problem, aiohttp.ClientPayloadError) else NoAnswer
            raise kind(f"{request.method} {where}: {why}") from problem

    def _failed(self, request: Request, why: str) -> None:
        self._failures.setdefault(request.origin, []).append(why)


class _NotUpgraded(Exception):
    pass


async def _refuse_all_but_upgrade(
    request: aiohttp.ClientRequest, handler: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    # Left alone, ws_connect would follow a redirect and discard the body of a refusal.
    response = await handler(request)
    if response.status == 101:
        return response
    async with response:
        raise _NotUpgraded(response.status, response.headers, await response.content.read(2**16))


def _cause(problem: Exception) -> str:
    if isinstance(problem, aiohttp.ClientConnectorCertificateError):
        error = problem.certificate_error
        return f"the TLS certificate is not valid ({getattr(error, 'verify_message', error)})"
    if isinstance(problem, aiohttp.ClientSSLError):
        return f"the TLS handshake failed ({getattr(problem.os_error, 'reason', problem)})"
    if isinstance(problem, aiohttp.ClientConnectorDNSError):
        return f"the name {problem.host} does not resolve"
    if isinstance(problem, aiohttp.ClientConnectorError):
        return f"nothing accepts connections on {problem.host}:{problem.port}"
    if isinstance(problem, aiohttp.ClientResponseError):
        return f"the answer is not valid HTTP ({' '.join(problem.message.split())})"
    return str(problem) or type(problem).__name__


def _retry_delay(exchange: Exchange) -> float:
    after = exchange.headers.get("Retry-After", "")
    with suppress(ValueError, OverflowError):
        seconds = int(after) if after.isdigit() else None
        if seconds is None:
            return max(parsedate_to_datetime(after).timestamp() - time.time(), 0.1)
        return max(float(seconds), 0.1)
    return 1.0


def _trust(network: Network) -> ssl.SSLContext | bool:
    if network.ca_file is None:
        return True
    context = ssl.create_default_context()
    try:
        context.load_verify_locations(network.ca_file)
    except OSError as problem:
        raise InputError(
            f"{network.ca_file} is not a file of PEM certificates: {problem}"
        ) from None
    return context
