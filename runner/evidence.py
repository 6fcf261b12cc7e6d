"""What one check has seen so far, expectation by expectation."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from copy import copy
from typing import Any

from atcontract.client.errors import (
    BrokenPrerequisite,
    Dropped,
    GatewayError,
    Hung,
    Inconclusive,
    Skip,
)
from atcontract.client.exchange import Exchange, Request
from atcontract.client.transport import latest_exchange
from atcontract.protocol.errors import ProtocolError
from atcontract.protocol.limits import LimitError
from atcontract.results.finding_keys import cause_of
from atcontract.results.findings import KEPT_LENGTH, Breach, trimmed

# Of one expectation: the first few, and then the first of each new cause.
FINDINGS_KEPT = 3
_CAUSES_KEPT = 40
_UNSET: Any = object()
SERVICE_PROXY = "the service proxy"


class Evidence:
    """An expectation may be evaluated many times; one breach breaks it.

    Each method returns whether the expectation held. `on` is the exchange to show with a
    finding, by default the current task's latest. `note` names the case or the remedy.
    """

    def __init__(self, declared: Collection[str]) -> None:
        self._declared = declared
        self.held: set[str] = set()
        self.breaches: dict[str, list[Breach]] = {}
        self.times_broken: Counter[str] = Counter()
        self.reasons: dict[str, str] = {}
        self.skipped: Skip | None = None
        self.error: str | None = None
        # Whether a gateway or the link lost a write, which the next attempt may get through.
        self.lost_write = False
        self.times_inconclusive = 0
        # The requests whose connection ended with no answer, perhaps by the server's doing.
        self.hang_ups: list[Exchange] = []
        # For each error, the endpoint that hung while others answered, or None for another cause.
        self.unanswered: set[str | None] = set()
        self.auditing = False

    def holds(self, id: str) -> bool:
        """For where getting this far is all the evidence there is."""
        self._known(id)
        self.held.add(id)
        return True

    def judge(
        self,
        id: str,
        held: bool,
        *,
        expected: str,
        actual: str,
        on: Exchange | None = None,
        note: str | None = None,
    ) -> bool:
        """The general form, with both sides put in words."""
        return self.holds(id) if held else self._breach(id, expected, actual, on, note)

    def _breach(
        self,
        id: str,
        expected: str,
        actual: str,
        on: Exchange | None,
        note: str | None,
        crashed: bool = False,
    ) -> bool:
        self._known(id)
        self.times_broken[id] += 1
        kept = self.breaches.setdefault(id, [])
        causes = {breach.cause for breach in kept}
        cause = cause_of(on, note, actual if self.auditing else None)
        if cause not in causes and len(causes) >= _CAUSES_KEPT:
            cause = "one of too many causes to list"
        if len(kept) < FINDINGS_KEPT or cause not in causes:
            texts = expected[:KEPT_LENGTH], actual[:KEPT_LENGTH], note and note[:KEPT_LENGTH]
            exchange = trimmed(on or latest_exchange.get())
            kept.append(Breach(*texts, exchange, cause, self.auditing, crashed))
        return False

    def expect(
        self,
        id: str,
        actual: Any,
        *,
        equals: Any = _UNSET,
        differs_from: Any = _UNSET,
        one_of: Collection[Any] = _UNSET,
        contains: Any = _UNSET,
        lacks: Any = _UNSET,
        above: Any = _UNSET,
        below: Any = _UNSET,
        at_least: Any = _UNSET,
        at_most: Any = _UNSET,
        satisfies: tuple[Callable[[Any], object], str] | None = None,
        on: Exchange | None = None,
        note: str | None = None,
    ) -> bool:
        """Compare a value. One of the wrong type breaks the expectation rather than raising."""
        tests: list[tuple[Any, str, Callable[[Any], object]]] = [
            (equals, "", lambda wanted: same(actual, wanted)),
            (differs_from, "anything but ", lambda other: not same(actual, other)),
            (one_of, "one of ", lambda options: any(same(actual, each) for each in options)),
            (contains, "something that contains ", lambda part: part in actual),
            (lacks, "something without ", lambda part: part not in actual),
            (above, "above ", lambda bound: actual > bound),
            (below, "below ", lambda bound: actual < bound),
            (at_least, "at least ", lambda bound: actual >= bound),
            (at_most, "at most ", lambda bound: actual <= bound),
        ]
        given = [test for test in tests if test[0] is not _UNSET]
        if not given and not satisfies:
            raise TypeError("expect() needs something to compare with")
        try:
            held = all(test(operand) for operand, _, test in given)
            held = held and (not satisfies or bool(satisfies[0](actual)))
        except (TypeError, AttributeError):
            held = False
        if held:
            return self.holds(id)
        wanted = [words + _shown(operand) for operand, words, _ in given]
        expected = " and ".join([*wanted, satisfies[1]] if satisfies else wanted)
        return self.judge(id, False, expected=expected, actual=_shown(actual), on=on, note=note)

    def expect_ok(self, id: str, reply: Exchange, *, note: str | None = None) -> bool:
        _reached_the_server(reply)
        return self.judge(
            id, reply.ok, expected="success", actual=reply.summary, on=reply, note=note
        )

    def expect_refused(
        self,
        id: str,
        reply: Exchange,
        *,
        control: Exchange | None,
        status: int | Collection[int] | None = None,
        error: str | Collection[str] | None = None,
        note: str | None = None,
    ) -> bool:
        """Accepting `reply`'s request is always a finding. Refusing it counts only if `control`,
        the same request without the fault, succeeded; None means that it may not be sent.

        With neither `status` nor `error`, any answer but success is a refusal. A 5xx is no
        proper one: it breaks the expectation, as a should.
        """
        _reached_the_server(reply)
        statuses = [status] if isinstance(status, int) else status
        errors = [error] if isinstance(error, str) else error
        if not reply.ok and not (control and control.ok):
            why = f"got {control.outcome}" if control else "may not be sent in this run"
            self.unevaluated(id, f"refused, but the same request without the fault {why}")
            return False
        if reply.status >= 500 and reply.status != 501 and statuses is None and errors is None:
            return self._breach(
                id, "a refusal with a 4xx", reply.summary, reply, note, crashed=True
            )
        held = (
            not reply.ok
            and (statuses is None or reply.status in statuses)
            and (errors is None or reply.error in errors)
        )
        expected = " ".join(filter(None, (_either(statuses), _either(errors)))) or "a refusal"
        return self.judge(id, held, expected=expected, actual=reply.summary, on=reply, note=note)

    def has_broken(self, *ids: str) -> bool:
        """Whether one of these expectations, or with none named any, is broken so far."""
        return any(id in self.breaches for id in ids) if ids else bool(self.breaches)

    def has_held(self, id: str) -> bool:
        return id in self.held

    def unevaluated(self, id: str, reason: str) -> None:
        self._known(id)
        self.reasons.setdefault(id, reason)

    @contextmanager
    def verifying(
        self, id: str, *, on: Exchange | None = None, note: str | None = None
    ) -> Iterator[None]:
        """The expectation holds if the block raises no ProtocolError. Otherwise it breaks, and
        the work around it stops as a Skip does."""
        try:
            yield
        except LimitError:
            raise
        except ProtocolError as problem:
            expected = f"data that keeps {problem.rule}"
            self.judge(id, False, expected=expected, actual=str(problem), on=on, note=note)
            raise BrokenPrerequisite(f"rests on {id}, which is broken") from problem
        self.holds(id)

    @contextmanager
    def attempt(self, *ids: str) -> Iterator[None]:
        """Carry on after the block if it stops short, giving that as the reason for `ids`."""
        try:
            yield
        except (Inconclusive, LimitError) as problem:
            self.error = self.error or str(problem)
            self.times_inconclusive += 1
            self.lost_write |= is_lost_write(problem)
            self.hang_ups += filter(None, [hang_up_in(problem)])
            hung = isinstance(problem, Hung) and problem.request
            self.unanswered.add(endpoint_of(hung) if hung else None)
            for id in ids:
                self.unevaluated(id, str(problem))
        except (Skip, ProtocolError) as problem:
            broken = f"rests on data that breaks {getattr(problem, 'rule', '')}: {problem}"
            skip = problem if isinstance(problem, Skip) else BrokenPrerequisite(broken)
            # A copy, as the traceback would keep alive whatever the check had read.
            self.skipped = self.skipped or copy(skip)
            for id in ids:
                self.unevaluated(id, str(skip))

    def _known(self, id: str) -> None:
        if id not in self._declared:
            raise LookupError(f"the check declares no expectation {id!r}")


def endpoint_of(request: Request) -> str | None:
    """Calls for other services, whose answers are not audited, all count as one endpoint."""
    proxied = "atproto-proxy" in request.headers and not request.audited
    return SERVICE_PROXY if proxied else request.nsid


def is_lost_write(problem: BaseException) -> bool:
    """The transport has repeated any other request already."""
    request = problem.request if isinstance(problem, GatewayError | Dropped) else None
    return request is not None and (not request.may_repeat or request.has_proof)


def hang_up_in(problem: BaseException) -> Exchange | None:
    """The exchange, if its connection was ended. A reverse proxy reports that as a 502."""
    relayed = isinstance(problem, GatewayError) and problem.exchange.status == 502
    request = getattr(problem, "request", None)
    return Exchange(request, 0) if request and (relayed or isinstance(problem, Dropped)) else None


def same(left: Any, right: Any) -> bool:
    """Equality as the data model has it, where true is not 1 and 1.0 is not 1."""
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(same(left[key], right[key]) for key in left)
    if isinstance(left, list | tuple) and isinstance(right, list | tuple):
        return len(left) == len(right) and all(map(same, left, right))
    return bool(left == right) and (type(left) is type(right) or not isinstance(left, int | float))


def _reached_the_server(reply: Exchange) -> None:
    if reply.from_gateway:
        raise Inconclusive(f"a gateway answered {reply.status} in the server's place")


def _either(options: Collection[Any] | None) -> str:
    if isinstance(options, range):
        return f"{options[0]} to {options[-1]}"
    return " or ".join(sorted(map(str, options or ())))


def _shown(value: Any) -> str:
    if isinstance(value, set | frozenset):
        value = sorted(value, key=str)
    return "nothing" if value is None else repr(value)
