"""How the way to one origin behaves: how fast it is, and what on it has stopped answering."""

import asyncio
import time
from collections import defaultdict, deque

from atcontract.client.errors import NoAnswer
from atcontract.client.exchange import Exchange, Request

# After this many failures in a row, an endpoint or a whole origin is asked no more.
MAX_FAILURES = 16
_SAMPLES = 32
_SMALL_ANSWER = 2**14


class Link:
    """What the transport has learned about an origin. An endpoint is a path on it."""

    def __init__(self, concurrency: int) -> None:
        # An endpoint that hangs must leave request slots for the others.
        self.slots: defaultdict[str, asyncio.Semaphore] = defaultdict(
            lambda: asyncio.Semaphore(max(concurrency // 2, 1))
        )
        self._reads: deque[float] = deque(maxlen=_SAMPLES)
        # When each endpoint's latest answered request was sent, and how long it took.
        self._answered: dict[str, tuple[float, float]] = {}
        self._endpoint_failures: defaultdict[str, list[str]] = defaultdict(list)
        self._origin_failures: list[tuple[str, str]] = []

    @property
    def round_trip(self) -> float:
        """The time within which nine in ten of the latest small reads were answered."""
        return sorted(self._reads)[len(self._reads) * 9 // 10] if self._reads else 0.0

    @property
    def has_answered(self) -> bool:
        return bool(self._answered)

    def answered(self, exchange: Exchange) -> None:
        request = exchange.request
        self._answered[request.path] = time.monotonic() - exchange.seconds, exchange.seconds
        request.work.answers[request.path] += 1
        self._endpoint_failures.pop(request.path, None)
        self._origin_failures.clear()
        if request.safe and not request.into and len(exchange.body) < _SMALL_ANSWER:
            self._reads.append(exchange.seconds)

    def others_answered(self, request: Request, since: float, within: float) -> bool:
        """Whether another endpoint was asked since then, and answered in so many seconds."""
        return any(
            path != request.path and sent >= since and seconds <= within
            for path, (sent, seconds) in self._answered.items()
        )

    def failed(self, request: Request, why: str, *, others_answered: bool) -> None:
        self._endpoint_failures[request.path].append(why)
        if not others_answered:
            self._origin_failures.append((request.path, why))

    def require_alive(self, request: Request) -> None:
        failures = self._origin_failures
        if len(failures) >= MAX_FAILURES and len({path for path, _ in failures}) > 1:
            raise NoAnswer(f"gave up on {request.origin}: {failures[-1][1]}")
        if len(reasons := self._endpoint_failures.get(request.path, [])) >= MAX_FAILURES:
            raise NoAnswer(f"gave up on {request.origin}{request.path}: {reasons[-1]}")

    def forgive(self) -> None:
        """Allow two more tries."""
        del self._origin_failures[MAX_FAILURES - 2 :]
        for reasons in self._endpoint_failures.values():
            del reasons[MAX_FAILURES - 2 :]
