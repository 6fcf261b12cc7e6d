"""Waiting out rate limits, once for all the requests that a limit covers.

A server does not say what a limit covers. A 429 is taken to cover its endpoint (for a write,
its endpoint and caller), and 429s to reads of several endpoints to cover the whole origin.
"""

import re
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime

from atcontract.client.errors import RateLimited
from atcontract.client.exchange import Exchange, Request

MAX_WAIT = 30.0

_FIRST_BACKOFF, _LONGEST_BACKOFF = 0.25, 8.0
_SHORTEST_WAIT = 0.05
# A limit may count something that we cannot see, such as the name that signs in. So it takes
# this many refusals in a row to give up on requests without sending them.
_REFUSALS_TO_GIVE_UP = 3
_ENDPOINTS_OF_AN_ORIGIN = 3
# How long the answer to a trial is awaited before the next request goes.
_TRIAL_SECONDS = 1.0
_RECOVERED = 32
# A 429 that asks for no wait holds nothing back, unless more than this many come in a row.
_STRAYS_IN_A_ROW = 2
_NUMBER = re.compile(r"\d{1,15}(\.\d+)?", re.ASCII)
# The later drafts of the RateLimit header fields put everything into one.
_RESET_PARAMETER = re.compile(r"\b(?:t|reset)=(\d+)")

_Scope = tuple[str, ...]


def _seconds_until(text: str, exchange: Exchange) -> float | None:
    """Reads a number of seconds, a Unix time in seconds or milliseconds, or an HTTP date."""
    now = exchange.date.timestamp() if exchange.date else exchange.received_at
    if _NUMBER.fullmatch(text):
        number = float(text)
        return number if number < 1e9 else max((number / 1e3 if number > 1e12 else number) - now, 0)
    with suppress(ValueError, OverflowError):
        return max(parsedate_to_datetime(text).timestamp() - now, 0)
    return None


def seconds_to_reset(exchange: Exchange) -> float | None:
    """When the limit that an answer reports starts afresh, by the server's own clock."""
    headers = exchange.headers
    combined = _RESET_PARAMETER.search(headers.get("RateLimit", ""))
    reset = headers.get("RateLimit-Reset") or headers.get("X-RateLimit-Reset")
    return _seconds_until(reset or (combined[1] if combined else ""), exchange)


@dataclass
class _Hold:
    """A limit that was reached. After the wait one request goes, and two for each that succeeds."""

    # Since when nothing has got through.
    since: float
    until: float = 0.0
    refused_at: float = 0.0
    refusals: int = 0
    backoff: float = _FIRST_BACKOFF
    permits: int = 0
    last_sent: float = 0.0

    @property
    def too_long(self) -> bool:
        return self.until - self.since > MAX_WAIT

    def delay(self, now: float) -> float:
        if now >= self.until:
            free = self.permits > 0 or now > self.last_sent + _TRIAL_SECONDS
            return 0 if free else _SHORTEST_WAIT
        if not self.too_long:
            return self.until - now
        if self.refusals >= _REFUSALS_TO_GIVE_UP:
            raise _gave_up(self.until - now)
        return 0

    def refused(self, now: float, seconds: float | None) -> None:
        # Requests that were in flight together count as one round.
        if seconds is None and now >= self.until:
            seconds, self.backoff = self.backoff, min(2 * self.backoff, _LONGEST_BACKOFF)
        if seconds is not None:
            self.until = now + max(seconds, _SHORTEST_WAIT)
        self.refused_at = self.refused_at if self.refusals else now
        self.refusals += 1
        self.permits = 1

    def served(self, now: float) -> None:
        self.since, self.until, self.refusals, self.backoff = now, 0.0, 0, _FIRST_BACKOFF
        self.permits += 2


class RateLimits:
    """The limits that a run has reached."""

    def __init__(self) -> None:
        self._holds: dict[_Scope, _Hold] = {}
        # The 429s since each scope's latest other answer.
        self._strays: Counter[_Scope] = Counter()

    def delay(self, request: Request) -> float:
        """How long to wait before asking again, or 0 to send it now. Raises RateLimited."""
        holds, now = self._covering(request).values(), time.monotonic()
        delay = max((hold.delay(now) for hold in holds), default=0)
        for hold in () if delay else holds:
            hold.permits, hold.last_sent = max(hold.permits - 1, 0), now
        return delay

    def note(self, exchange: Exchange) -> None:
        """Learn from an answer. Raises RateLimited for a 429 that is not worth waiting out."""
        request, now = exchange.request, time.monotonic()
        if exchange.status == 429:
            self._strays[_scope(request)] += 1
            stray = self._strays[_scope(request)] <= _STRAYS_IN_A_ROW
            if not (stray and exchange.headers.get("Retry-After") == "0"):
                self._refused(exchange, now)
            return
        self._strays.pop(_scope(request), None)
        for scope, hold in self._covering(request).items():
            # One that was already on its way says nothing about the limit.
            if now - exchange.seconds >= hold.refused_at and (now >= hold.until or hold.too_long):
                hold.served(now)
                if hold.permits > _RECOVERED:
                    del self._holds[scope]

    def forgive(self) -> None:
        for hold in self._holds.values():
            hold.since, hold.refusals = time.monotonic(), 0

    def _refused(self, exchange: Exchange, now: float) -> None:
        request = exchange.request
        self._holds.setdefault(_scope(request), _Hold(now))
        reads = sum(
            scope[:2] == (request.origin, "read") and hold.refusals > 0
            for scope, hold in self._holds.items()
        )
        if request.safe and reads >= _ENDPOINTS_OF_AN_ORIGIN:
            self._holds.setdefault((request.origin,), _Hold(now))
        seconds = _seconds_until(exchange.headers.get("Retry-After", ""), exchange)
        holds = self._covering(request)
        if not request.safe:
            holds.pop((request.origin,), None)
        for hold in holds.values():
            if not hold.refusals:
                hold.since = now
            hold.refused(now, seconds_to_reset(exchange) if seconds is None else seconds)
        for hold in holds.values():
            if hold.too_long:
                raise _gave_up(hold.until - now)

    def _covering(self, request: Request) -> dict[_Scope, _Hold]:
        scopes = (_scope(request), (request.origin,)) if self._holds else ()
        return {scope: self._holds[scope] for scope in scopes if scope in self._holds}


def _scope(request: Request) -> _Scope:
    if request.safe:
        return request.origin, "read", request.path
    return request.origin, "write", request.path, request.headers.get("Authorization", "")


def _gave_up(seconds: float) -> RateLimited:
    when = f"in {seconds / 60:.0f} minutes" if seconds > 90 else "later"
    return RateLimited(
        f"rate limited for longer than {MAX_WAIT:.0f} s; run again {when}, "
        "or give the server's bypass key with --header"
    )
