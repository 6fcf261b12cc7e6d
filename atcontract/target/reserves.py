"""Keeps enough of a server's rate limits for the clean-up, and half for an account's owner."""

import json
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path

from atcontract.client.account import Account
from atcontract.client.effects import RECORD_WRITES, RecordWrite, input_of, record_writes
from atcontract.client.endpoints import CREATE_SESSION, DESCRIBE_SERVER
from atcontract.client.errors import Inconclusive
from atcontract.client.exchange import Exchange, Request
from atcontract.client.rate_limit import seconds_to_reset
from atcontract.target.ledger import Ledger
from atcontract.target.signup import is_ours

# What the reference charges. A server that charges less only gets more room.
_POINTS = {"create": 3, "update": 2, "delete": 1}
# The clean-up can wait for a limit that resets as soon as this.
_SOON = 30
# The requests that a clean-up takes: in any case, to empty a supplied account, and to delete a
# created one as its owner. The administrator deletes one with a single request.
_IN_ANY_CASE, _TO_EMPTY, _TO_DELETE = 40, 60, 4

# A larger limit, shown on a sign-in, is the one on all requests.
_MANY_SIGN_INS = 1000

cleaning_up: ContextVar[bool] = ContextVar("cleaning_up", default=False)


@contextmanager
def using_the_reserve() -> Iterator[None]:
    """The block undoes what the run did, which is what limits are kept for."""
    token = cleaning_up.set(True)
    try:
        yield
    finally:
        cleaning_up.reset(token)


def points_of(writes: Iterable[RecordWrite]) -> int:
    return sum(_POINTS[write.action] for write in writes)


@dataclass
class _Limit:
    size: int
    remaining: int
    resets_at: float
    methods: set[str | None] = field(default_factory=set)
    # The cost of each request that has no answer yet. Only the answer says what was charged.
    pending: dict[int, int] = field(default_factory=dict)


class Reserves:
    """Follows the `RateLimit-*` headers, and stops a request that would spend a reserve.

    A limit that describeServer shows covers every request. Any other is taken to be that of
    the account that made the call.
    """

    def __init__(self, ledger: Ledger, *, as_admin: bool) -> None:
        self._ledger = ledger
        self._to_delete = 1 if as_admin else _TO_DELETE
        # By origin and DID, which is empty for a limit on every request, and then by policy.
        self._limits: dict[tuple[str, str], dict[str, _Limit]] = {}

    def observe(self, reply: Exchange) -> None:
        for known_limits in self._limits.values():
            for limit in known_limits.values():
                limit.pending.pop(id(reply.request), None)
        if not (seen := _limit_in(reply)):
            return
        request = reply.request
        policy = f"{seen.size} {reply.headers.get('RateLimit-Policy')}"
        limits = self._limits.setdefault((request.origin, ""), {})
        if request.nsid != DESCRIBE_SERVER and policy not in limits:
            account = self._ledger.account_of(request)
            # A first sign-in is answered before its account is known.
            did = account.did if account else request.nsid == CREATE_SESSION and reply.get("did")
            if not isinstance(did, str):
                return
            limits = self._limits.setdefault((request.origin, did), {})
        known = limits.setdefault(policy, seen)
        # Answers overtake each other, so within one window the lowest count is the latest.
        renewed = known.resets_at <= time.time()
        known.remaining = seen.remaining if renewed else min(known.remaining, seen.remaining)
        known.resets_at = seen.resets_at
        known.methods |= RECORD_WRITES if request.nsid in RECORD_WRITES else {request.nsid}

    def admit(self, request: Request) -> None:
        if not self._limits or cleaning_up.get():
            return
        origin = request.origin
        needed = sum(self._to_delete if a.created else _TO_EMPTY for a in self._ledger.accounts)
        for limit in self._limits.get((origin, ""), {}).values():
            reserve = min(_IN_ANY_CASE + needed, limit.size // 4)
            _require_room(
                limit, 1, reserve, "the server's rate limit is down to what the clean-up needs"
            )
        if account := self._ledger.account_of(request):
            for limit in self._limits.get((origin, account.did), {}).values():
                if request.nsid in limit.methods:
                    self._admit_own(limit, account, request)

    def _admit_own(self, limit: _Limit, account: Account, request: Request) -> None:
        writes = record_writes(request)
        reserve = len(self._ledger.of(account, "record")) if writes else 0
        why = "the account's rate limit is down to what the clean-up needs"
        if not (account.disposable or is_ours(account.handle)):
            # The next few runs each need one sign-in too.
            reserve += limit.size * 2 // 3 if request.nsid == CREATE_SESSION else limit.size // 2
            why = f"the rest of the rate limit on {request.nsid} is left to the account's owner"
        if reserve:
            cost = points_of(writes) or 1
            _require_room(limit, cost, reserve + len(writes), why)
            limit.pending[id(request)] = cost


class SignInPause:
    """Remembers between runs that an account's sign-ins are down to half of their limit.

    A run sees that limit only by signing in, and would otherwise take one more each time.
    """

    def __init__(self, ledger: Ledger) -> None:
        self._folder = ledger.accounts_folder.with_name("sign-ins")

    def observe(self, reply: Exchange) -> None:
        limit = reply.request.nsid == CREATE_SESSION and _limit_in(reply)
        real = reply.ok and not is_ours(str(reply.get("handle")))
        if limit and real and limit.remaining <= limit.size // 2 and limit.size < _MANY_SIGN_INS:
            with suppress(OSError):
                self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                self._file(reply.request).write_text(str(limit.resets_at))

    def admit(self, request: Request) -> None:
        if request.nsid == CREATE_SESSION and not cleaning_up.get():
            with suppress(OSError, ValueError):
                resets_at = float(self._file(request).read_text())
                _stop_until(resets_at, "the rest of the account's sign-ins are left to its owner")

    def _file(self, request: Request) -> Path:
        account = json.dumps([request.origin, input_of(request).get("identifier")])
        return self._folder / sha256(account.encode()).hexdigest()


def _require_room(limit: _Limit, cost: int, reserve: int, why: str) -> None:
    if limit.remaining - sum(limit.pending.values()) - cost < reserve:
        _stop_until(limit.resets_at, why)


def _stop_until(resets_at: float, why: str) -> None:
    if (wait := resets_at - time.time()) > _SOON:
        raise Inconclusive(
            f"{why}; run again when it resets, in {wait / 60:.0f} min, "
            "or give the server's bypass key with --header"
        )


def _limit_in(reply: Exchange) -> _Limit | None:
    size, remaining = (
        reply.headers.get(f"RateLimit-{name}", "") for name in ("Limit", "Remaining")
    )
    if not (size.isdecimal() and remaining.isdecimal()) or len(size + remaining) > 24:
        return None
    wait = seconds_to_reset(reply)
    return None if wait is None else _Limit(int(size), int(remaining), time.time() + wait)
