"""How checks and shared fixtures are declared."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from inspect import getdoc
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from atcontract.client.exchange import Exchange
from atcontract.results.report import Authority as Authority
from atcontract.results.report import Level as Level
from atcontract.target.modes import Mode
from atcontract.target.pool import AccountKind as AccountKind

if TYPE_CHECKING:
    from atcontract.runner.context import Context

T = TypeVar("T")
Changed = Callable[["Context", Any], Awaitable[bool]]
Body = Callable[["Context"], Awaitable[None]]


@dataclass(frozen=True)
class Expectation:
    """One rule that a check judges, with the source that it comes from."""

    id: str
    level: Level
    rule: str
    # Requirement ids, lexicon paths, vector files or reference observations.
    cites: tuple[str, ...]
    # Reports fold the findings of different checks that share a kind into one entry.
    kind: str | None = None
    # A faulty server breaks it only by chance, so its holding once makes no waiver stale.
    intermittent: bool = False


@dataclass(frozen=True)
class _AtLevel:
    level: Level

    def __call__(
        self,
        id: str,
        rule: str,
        *,
        cites: str | Sequence[str],
        kind: str | None = None,
        intermittent: bool = False,
    ) -> Expectation:
        cited = (cites,) if isinstance(cites, str) else tuple(cites)
        if not cited:
            raise ValueError(f"the expectation {id} cites nothing")
        return Expectation(id, self.level, rule, cited, kind, intermittent)


must, should, divergence = _AtLevel("must"), _AtLevel("should"), _AtLevel("divergence")


@dataclass(frozen=True)
class Needs:
    """What a check cannot run without. Lacking any of it, the check skips and says so."""

    accounts: Sequence[str] = ()
    kind: AccountKind = "any"
    endpoints: Sequence[str] = ()
    # Settings that must be given, such as "admin_password", "mailbox" or "allow_load".
    options: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class Check:
    """A function that tries the server, and the expectations that it judges."""

    id: str
    title: str
    tier: int
    mode: Mode
    authority: Authority
    rationale: str
    expectations: Sequence[Expectation]
    body: Body
    requires: Needs = field(default_factory=Needs)
    # The endpoint whose contract this is.
    endpoint: str | None = None
    # Sees every audited exchange with the target, whichever check caused it: those of
    # `endpoint` if there is one, else all.
    audit: "Callable[[Context, Exchange], None] | None" = None

    def __post_init__(self) -> None:
        if not (self.title and self.rationale and self.expectations):
            raise ValueError(f"{self.id} needs a docstring, a rationale and an expectation")
        if len(self.expectation_ids) != len(self.expectations):
            raise ValueError(f"{self.id} declares an expectation id twice")

    @cached_property
    def expectation_ids(self) -> frozenset[str]:
        return frozenset(expectation.id for expectation in self.expectations)


@dataclass(frozen=True)
class Suite:
    """The checks that a run chooses from."""

    checks: Sequence[Check]
    # NSID -> query, procedure or subscription
    endpoints: Mapping[str, str]


def check(
    id: str,
    *,
    tier: int,
    mode: Mode | None = None,
    authority: Authority = "spec",
    rationale: str,
    expectations: Sequence[Expectation],
    requires: Needs | None = None,
    audit: "Callable[[Context, Exchange], None] | None" = None,
) -> Callable[[Body], Check]:
    """Declare a check. The first line of the function's docstring is its title.

    By default its mode is mutate if it requires accounts, and otherwise readonly.
    """
    needs = requires or Needs()
    mode = mode or ("mutate" if needs.accounts else "readonly")

    def declare(body: Body) -> Check:
        title = (getdoc(body) or "").partition("\n")[0]
        return Check(
            id, title, tier, mode, authority, rationale, expectations, body, needs, audit=audit
        )

    return declare


@dataclass(frozen=True, eq=False)
class Fixture(Generic[T]):
    """A value that several checks share."""

    build: Callable[["Context"], Awaitable[T]]
    requires: Needs
    changed: Changed | None = None


def fixture(
    requires: Needs | None = None,
    changed: Changed | None = None,
) -> Callable[[Callable[["Context"], Awaitable[T]]], Fixture[T]]:
    """Declare a value that is built once a run, when a check first asks with `ctx.use`.

    Its accounts are leased only while it builds, and what it defers runs when the run ends.
    For live data, `changed` tells whether the value is out of date. If so, a check that broke or
    stopped short on it runs again on a new one.
    """
    return lambda build: Fixture(build, requires or Needs(), changed)
