"""The one door to the network: every request passes its safety rules, limits and retries."""

import asyncio
import math
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import (
    AbstractAsyncContextManager,
    AsyncExitStack,
    asynccontextmanager,
    nullcontext,
    suppress,
)
from contextvars import ContextVar
from typing import Self

import httpx
from yarl import URL

from atcontract.client import safety
from atcontract.client.connection import ResponseStream
from atcontract.client.deadline import Watch, progress_within
from atcontract.client.endpoints import DESCRIBE_SERVER
from atcontract.client.errors import (
    BrokenOff,
    Dropped,
    Forbidden,
    GatewayError,
    Hung,
    Inconclusive,
    NoAnswer,
    Refused,
    Skip,
    TimedOut,
)
from atcontract.client.exchange import Exchange, Request, Send, origin_of
from atcontract.client.link import Link
from atcontract.client.memory import Memory, letting_go
from atcontract.client.network import AddressPolicy, Network
from atcontract.client.pool import ConnectionPool
from atcontract.client.rate_limit import RateLimits
from atcontract.client.secrets import Secrets
from atcontract.client.socket import Socket, UpgradeRefused, upgrade_headers
from atcontract.client.tasks import cancel_all
from atcontract.client.wire import CookielessClient, read_body, responding, save_body

# The clean-up may take as long as this many requests that time out.
CLEAN_UP_TIMEOUTS = 20

# The pause before each retry. Some servers hang up on purpose, so that is not waited out long.
_PAUSES: dict[type[Inconclusive], tuple[float, ...]] = {
    GatewayError: (0.02, 0.05, 0.1, 0.3, 1.0),
    Refused: (0.1, 0.3, 1.0),
    Dropped: (0, 0, 0.02, 0.05),
    BrokenOff: (0, 0.05),
}
# An answer is prompt if it takes no more than this share of the time limit.
_PROMPT = 0.2
_CONTROL_TRIES = 2

# The current task's latest exchange: the default evidence for a finding. Status 0 is no answer.
latest_exchange: ContextVar[Exchange | None] = ContextVar("latest_exchange", default=None)


class _HeldBack(Exception):
    """A rate limit keeps the request back. It gets its credentials anew after the wait."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds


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
        self.secrets.add(URL(self.network.proxy or "").password)
        self.secrets.add_headers(self.network.headers)
        # Called with each answer that came from the server itself.
        self.observers: list[Callable[[Exchange], None]] = []
        # Called before each attempt is sent. They stop it by raising.
        self.guards: list[Callable[[Request], None]] = []
        self.named = {self.target, *map(origin_of, named)}
        # How many attempts failed on the way, of requests that were answered in the end.
        self.retries = 0
        self._alias: URL | None = None
        self._slots = asyncio.Semaphore(self.network.concurrency)
        self._links: defaultdict[str, Link] = defaultdict(lambda: Link(self.network.concurrency))
        self._rate_limits = RateLimits()
        self._memory = Memory()
        self._closes_at = math.inf
        self._writes: set[asyncio.Task[Exchange]] = set()
        self._controls: dict[str, asyncio.Task[None]] = {}

    async def __aenter__(self) -> Self:
        self.policy = AddressPolicy(self.network, list(self.named))
        self.policy.zone = await self.policy.zone_of(self.target)
        pool = ConnectionPool(self.network, self.policy, self.target)
        self._client = CookielessClient(transport=pool, trust_env=False)
        return self

    async def __aexit__(self, *_: object) -> None:
        await cancel_all(*self._controls.values())
        await self._client.aclose()

    @property
    def loopback(self) -> bool:
        return self.policy.zone == "loopback"

    @property
    def round_trip(self) -> float:
        """The seconds that the target has lately taken for a small read, on the slow side."""
        return self._links[str(self._alias or self.target)].round_trip

    def alias(self, origin: str) -> None:
        """Send what is meant for an https origin, or a subdomain of it, to the target's port.

        A development server often listens on a plain local port and calls itself by such a name.
        """
        if not (self.loopback and self.target.startswith("http://")):
            raise Forbidden(f"only a server on a plain local port can stand for {origin}")
        self._alias = URL(origin).origin()
        self.named.add(str(self._alias))

    async def send(self, request: Request) -> Exchange:
        """The server's answer, whatever its status. Trouble on the way raises Inconclusive."""
        return await self._persist(request, self._send_once)

    @asynccontextmanager
    async def connect(self, request: Request) -> AsyncIterator[Socket]:
        """Open a WebSocket at an http(s) URL, or raise UpgradeRefused."""
        sockets: list[Socket] = []

        async def upgrade(request: Request) -> Exchange:
            await held.aclose()
            self._admit(request := request.with_headers(upgrade_headers()))
            exchange, response = await self._exchange(request, held)
            if exchange.status == 101:
                sockets.append(Socket(response, exchange, self._memory))
                held.callback(sockets[0].close)
            return self._screen(exchange)

        async with AsyncExitStack() as held:
            exchange = await self._persist(request, upgrade)
            if not sockets:
                raise UpgradeRefused(exchange)
            yield sockets[0]

    def forgive(self) -> None:
        """Give servers that were written off another chance."""
        self._rate_limits.forgive()
        for link in self._links.values():
            link.forgive()

    def wind_down(self, after: float = 0.0) -> None:
        """From then on there is only the time for a clean-up, which a server could drag out."""
        self._closes_at = time.monotonic() + after + CLEAN_UP_TIMEOUTS * self.network.timeout

    async def begin_clean_up(self) -> None:
        await asyncio.gather(*self._writes, return_exceptions=True)
        self.forgive()
        self.wind_down()
        self._memory.make_room()

    async def _persist(self, request: Request, once: Send) -> Exchange:
        """Send a request until the server itself answers, as far as repeating it is safe."""
        safety.require_well_formed(request)
        failures = 0
        while True:
            try:
                # Each attempt goes through `auth`, as a DPoP proof is good for one request.
                exchange = await (request.auth(request, once) if request.auth else once(request))
            except _HeldBack as held:
                await asyncio.sleep(held.seconds)
            except (NoAnswer, GatewayError) as problem:
                pauses = self._pauses(request, problem)
                if failures >= len(pauses):
                    self._give_up(request, problem)
                    raise
                await asyncio.sleep(pauses[failures])
                failures += 1
            else:
                if exchange.status != 429 or not request.retry:
                    self.retries += failures
                    return exchange

    def _pauses(self, request: Request, problem: Inconclusive) -> tuple[float, ...]:
        if isinstance(problem, Refused):
            # Nothing was sent. A server that has answered before may be restarting.
            repeat = self._links[request.origin].has_answered
        else:
            repeat = request.may_repeat and not request.has_proof
        return _PAUSES.get(type(problem), ()) if repeat and request.retry else ()

    def _give_up(self, request: Request, problem: NoAnswer | GatewayError) -> None:
        """Count the failure once, though `auth` may have sent a request of its own."""
        if problem.request is not None and problem.request.url == request.url:
            link = self._links[request.origin]
            link.failed(request, problem.why, others_answered=isinstance(problem, Hung))
            if isinstance(problem, NoAnswer):
                latest_exchange.set(Exchange(problem.request, 0))

    async def _send_once(self, request: Request) -> Exchange:
        share = self._links[request.origin].slots[request.path] if request.retry else nullcontext()
        async with share, self._slots:
            self._admit(request)
            if request.safe:
                exchange = await self._fetch(request)
            else:
                # A write abandoned on Ctrl-C could land after the clean-up had looked for it.
                write = asyncio.create_task(self._fetch(request))
                self._writes.add(write)
                write.add_done_callback(self._settled)
                exchange = await asyncio.shield(write)
        for observe in () if exchange.from_gateway else self.observers:
            observe(exchange)
        return self._screen(exchange)

    def _settled(self, write: asyncio.Task[Exchange]) -> None:
        self._writes.discard(write)
        if not write.cancelled():
            # If its caller is gone, asyncio would print the failure that nobody asked for.
            write.exception()

    def _admit(self, request: Request) -> None:
        safety.require_well_formed(request)
        if self.readonly:
            safety.require_read_only(request, self.secrets.given)
        safety.require_named(request, self.named)
        if time.monotonic() > self._closes_at:
            raise NoAnswer(f"the clean-up took over {CLEAN_UP_TIMEOUTS} times --timeout")
        self._links[request.origin].require_alive(request)
        if request.retry and (delay := self._rate_limits.delay(request)):
            raise _HeldBack(delay)
        for guard in self.guards:
            guard(request)

    def _screen(self, exchange: Exchange) -> Exchange:
        """Keep from the caller what says nothing about the endpoint."""
        latest_exchange.set(exchange)
        if exchange.request.retry:
            self._rate_limits.note(exchange)
            exchange.require_server()
        return exchange

    async def _fetch(self, request: Request) -> Exchange:
        async with AsyncExitStack() as held:
            return (await self._exchange(request, held))[0]

    async def _exchange(
        self, request: Request, held: AsyncExitStack
    ) -> tuple[Exchange, ResponseStream]:
        """One attempt. Its connection stays in use until `held` is closed."""
        link, timeout, started = self._links[request.origin], self.network.timeout, time.monotonic()
        loop = asyncio.get_running_loop()
        control = loop.call_later(timeout / 2, self._send_control, request)
        try:
            with letting_go():
                async with progress_within(timeout) as watch:
                    response = await held.enter_async_context(self._open(request, watch))
                    if request.into and response.status // 100 == 2:
                        body, truncated = b"", await save_body(response, request, request.into)
                    else:
                        body, truncated = await read_body(response, request, self._memory)
                exchange = Exchange(
                    request,
                    response.status,
                    response.headers,
                    body,
                    truncated,
                    seconds=time.monotonic() - started,
                    certificate_period=response.connection.certificate_period,
                )
                self._keep(exchange)
        except TimeoutError:
            # Not from the very start, as a server may freeze just after this request reached it.
            since = time.monotonic() - timeout * 3 / 4
            if link.others_answered(request, since, timeout * _PROMPT):
                why = f"no full answer in {timeout:g} s, while other requests were answered"
                raise Hung(why, request) from None
            raise TimedOut(f"no full answer in {timeout:g} s", request) from None
        except NoAnswer as problem:
            problem.request = request
            raise
        except (httpx.InvalidURL, OSError, ValueError) as problem:
            raise NoAnswer(str(problem), request) from problem
        finally:
            control.cancel()
        if not exchange.from_gateway:
            link.answered(exchange)
        return exchange, response

    def _open(self, request: Request, watch: Watch) -> AbstractAsyncContextManager[ResponseStream]:
        origin, extra = request.origin, {}
        if origin == self.target:
            extra = dict(self.network.headers)
        elif self._alias and (url := URL(origin)).port == self._alias.port:
            if url == self._alias:
                extra = dict(self.network.headers)
            if f".{url.raw_host}".endswith(f".{self._alias.raw_host}"):
                # What a reverse proxy that ends TLS would pass on.
                extra |= {"Host": url.host_port_subcomponent or "", "X-Forwarded-Proto": url.scheme}
                origin = self.target
        return responding(self._client, request, origin, extra, watch)

    def _keep(self, exchange: Exchange) -> None:
        # Only bytes are wanted from a download that may be cut short.
        parsed = None if exchange.request.truncate and exchange.ok else exchange.json
        self._memory.hold(exchange, exchange.body, parsed)
        self.secrets.learn(exchange)

    def _send_control(self, slow: Request) -> None:
        """While a request is slow, find out whether its server answers others."""
        nsid = "_health" if slow.nsid == DESCRIBE_SERVER else DESCRIBE_SERVER
        control = Request("GET", f"{slow.origin}/xrpc/{nsid}", max_body=2**16, truncate=True)

        async def send() -> None:
            # It takes no slot, as they may all be waiting.
            for _ in range(_CONTROL_TRIES):
                with suppress(Skip, Inconclusive, _HeldBack):
                    self._admit(control)
                    (await self._fetch(control)).require_server()
                    return

        running = self._controls.get(slow.origin)
        if slow.origin in self.named and (running is None or running.done()):
            self._controls[slow.origin] = asyncio.create_task(send())
