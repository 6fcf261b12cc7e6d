"""The one door to the network. Every safety rule about requests, and every limit, is here."""

import asyncio
import math
import re
import time
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import (
    AbstractAsyncContextManager,
    AsyncExitStack,
    aclosing,
    asynccontextmanager,
    contextmanager,
    suppress,
)
from contextvars import ContextVar
from email.utils import parsedate_to_datetime
from typing import Self

import httpx
from yarl import URL

from atcontract.client.connection import ResponseStream
from atcontract.client.errors import BrokenOff, Forbidden, Inconclusive, NoAnswer, TooLarge
from atcontract.client.exchange import Exchange, Request, Send, origin_of
from atcontract.client.memory import Memory, letting_go
from atcontract.client.network import AddressPolicy, Network
from atcontract.client.pool import ConnectionPool
from atcontract.client.secrets import Secrets
from atcontract.client.socket import Socket, UpgradeRefused, upgrade_headers
from atcontract.client.wire import decoded, responding

MAX_429_WAIT = 30.0
MAX_RUN_BYTES = 256 * 2**20
# After this many failures in a row, an origin counts as down and is asked no more.
MAX_FAILURES = 16
# The clean-up may take as long as this many requests that time out.
CLEAN_UP_TIMEOUTS = 20

_REFUSAL_BYTES = 2**16
_SAFE_METHODS = frozenset({"GET", "HEAD", "OPTIONS"})
_CREDENTIAL_HEADERS = frozenset({"authorization", "cookie"})
_LINE_BREAK = re.compile(r"[\r\n\0]")

# The current task's latest exchange: the default evidence for a finding.
latest_exchange: ContextVar[Exchange | None] = ContextVar("latest_exchange", default=None)


class Transport:
    """Sends a run's requests, and holds them to its safety rules and limits.

    `named` lists the other origins that the user gave. Only those and the target ever
    receive a write or a credential. Redirects are never followed.
    """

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
        # Called before each attempt is sent. They stop it by raising.
        self.guards: list[Callable[[Request], None]] = []
        self.named = {self.target, *map(origin_of, named)}
        self._slots = asyncio.Semaphore(self.network.concurrency)
        self._failures: dict[str, list[str]] = {}
        self._bytes_left = MAX_RUN_BYTES
        self._memory = Memory()
        self._closes_at = math.inf
        self._writes: set[asyncio.Task[Exchange]] = set()

    async def __aenter__(self) -> Self:
        self.policy = AddressPolicy(self.network, list(self.named))
        self.policy.zone = await self.policy.zone_of(self.target)
        pool = ConnectionPool(self.network, self.policy, self.target)
        self._client = httpx.AsyncClient(transport=pool, trust_env=False)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._client.aclose()

    @property
    def loopback(self) -> bool:
        return self.policy.zone == "loopback"

    async def send(self, request: Request) -> Exchange:
        return await self._persist(request, self._once)

    @asynccontextmanager
    async def connect(self, request: Request) -> AsyncIterator[Socket]:
        """Open a WebSocket at an http(s) URL, or raise UpgradeRefused."""
        sockets: list[Socket] = []

        async def upgrade(request: Request) -> Exchange:
            await held.aclose()
            self._admit(request)
            request = request.with_headers(upgrade_headers())
            with self._answering(request):
                async with asyncio.timeout(self.network.timeout):
                    response = await held.enter_async_context(self._responding(request))
                    body = await self._read(response, _REFUSAL_BYTES)
                exchange = Exchange(request, response.status, response.headers, body)
                if response.status == 101:
                    sockets.append(Socket(response, exchange, self._memory))
                    held.callback(sockets[0].close)
            latest_exchange.set(exchange)
            return exchange

        async with AsyncExitStack() as held:
            exchange = await self._persist(request, upgrade)
            if not sockets:
                raise UpgradeRefused(exchange)
            yield sockets[0]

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

    async def _persist(self, request: Request, once: Send) -> Exchange:
        """Send a request, and again for as long as it is worth waiting out a rate limit."""
        give_up_at = time.monotonic() + MAX_429_WAIT
        while True:
            exchange = await (request.auth(request, once) if request.auth else once(request))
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

    async def _once(self, request: Request) -> Exchange:
        async with self._slots:
            self._admit(request)
            if request.method in _SAFE_METHODS:
                exchange = await self._exchange(request)
            else:
                # A write abandoned on Ctrl-C could land after the clean-up had looked for it.
                write = asyncio.create_task(self._exchange(request))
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

    def _admit(self, request: Request) -> None:
        """Apply the safety rules. Those about addresses apply when one is dialled."""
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
        if " " in request.url or any(
            map(_LINE_BREAK.search, [request.url, *request.headers.values()])
        ):
            raise Forbidden("a value from the server cannot be sent back in a header or URL")
        for guard in self.guards:
            guard(request)
        if time.monotonic() > self._closes_at:
            raise NoAnswer(f"the clean-up took over {CLEAN_UP_TIMEOUTS} times --timeout")
        failures = self._failures.get(origin, [])
        if len(failures) >= MAX_FAILURES:
            raise NoAnswer(f"gave up on {origin}: {failures[-1]}")

    def _responding(self, request: Request) -> AbstractAsyncContextManager[ResponseStream]:
        extra = self.network.headers if request.origin == self.target else {}
        return responding(self._client, request, extra)

    async def _exchange(self, request: Request) -> Exchange:
        with self._answering(request), letting_go():
            return self._accept(await self._fetch(request))

    async def _fetch(self, request: Request) -> Exchange:
        started = time.monotonic()
        async with asyncio.timeout(self.network.timeout), self._responding(request) as response:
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

    async def _read(self, response: ResponseStream, limit: int) -> bytes:
        """The decompressed body, stopping as soon as it is known to be over the limit."""
        body = bytearray()
        async with aclosing(decoded(response)) as chunks:
            async for chunk in chunks:
                body += chunk
                self._bytes_left -= len(chunk)
                if self._bytes_left < 0:
                    raise TooLarge(f"the run has read its limit of {MAX_RUN_BYTES:,} bytes")
                if len(body) > limit:
                    break
        return bytes(body)

    @contextmanager
    def _answering(self, request: Request) -> Iterator[None]:
        try:
            yield
        except (httpx.TransportError, httpx.InvalidURL, OSError, ValueError, NoAnswer) as problem:
            timed_out = isinstance(problem, TimeoutError)
            why = f"no full answer in {self.network.timeout:g} s" if timed_out else str(problem)
            self._failed(request, why)
            kind = BrokenOff if isinstance(problem, BrokenOff) else NoAnswer
            raise kind(f"{request.method} {request.url.partition('?')[0]}: {why}") from problem

    def _failed(self, request: Request, why: str) -> None:
        self._failures.setdefault(request.origin, []).append(why)


def _retry_delay(exchange: Exchange) -> float:
    after = exchange.headers.get("Retry-After", "")
    with suppress(ValueError, OverflowError):
        seconds = int(after) if after.isdigit() else None
        if seconds is None:
            return max(parsedate_to_datetime(after).timestamp() - time.time(), 0.1)
        return max(float(seconds), 0.1)
    return 1.0
