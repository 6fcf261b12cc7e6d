"""The outcome of a run: the one type behind every report. All its text is already redacted."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal, get_args

from atcontract.client.errors import SkipKind
from atcontract.target.modes import Mode

Authority = Literal["spec", "lexicon", "interop", "reference"]
Level = Literal["must", "should", "divergence"]
Verdict = Literal["fail", "error", "warn", "pass", "skip"]
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
RequirementStatus = Literal["passed", "failed", "waived", "skipped", "manual"]
# Who is hurt, worst first.
Impact = Literal["security", "data", "federation", "sign-in", "apps", "conformity"]
IMPACTS: tuple[Impact, ...] = get_args(Impact)


@dataclass
class Wire:
    """An exchange as evidence. Long bodies are cut, and binary ones are described."""

    method: str
    url: str
    request_headers: dict[str, str]
    request_body: str | None
    status: int
    response_headers: dict[str, str]
    response_body: str


@dataclass
class Finding:
    """One time that an expectation broke."""

    expected: str
    actual: str
    # Which case it was, or how to put it right.
    note: str | None = None
    wire: Wire | None = None
    # What tells it from other findings of its expectation, the same in every run.
    cause: str | None = None


@dataclass
class Waiver:
    """A profile's acceptance of a known finding."""

    check: str
    expectation: str
    note: str
    link: str
    # Shows only in some runs or configurations, so it never counts as stale.
    intermittent: bool = False
    # Waives only the findings with this cause.
    cause: str | None = None


@dataclass
class ExpectationResult:
    """Whether one expectation of a check held."""

    id: str
    level: Level
    # None where it was not evaluated.
    held: bool | None
    cites: list[str]
    rule: str
    kind: str | None = None
    # Why it was not evaluated.
    reason: str | None = None
    # The first few times it broke, out of `times_broken`.
    findings: list[Finding] = field(default_factory=list)
    times_broken: int = 0
    waiver: Waiver | None = None
    reference_too: bool = False


@dataclass
class CheckResult:
    """One check's verdict, and its expectations."""

    id: str
    verdict: Verdict
    authority: Authority
    title: str
    tier: int
    mode: Mode
    rationale: str
    expectations: list[ExpectationResult]
    # Why it was skipped, gave an error or stopped early.
    reason: str | None = None
    skip: SkipKind | None = None
    seconds: float = 0.0

    @property
    def broken(self) -> list[ExpectationResult]:
        return [each for each in self.expectations if each.held is False]

    def __getitem__(self, expectation_id: str) -> ExpectationResult:
        return {each.id: each for each in self.expectations}[expectation_id]


@dataclass
class RequirementResult:
    """Where the run leaves one requirement of the catalogue."""

    id: str
    level: str
    standing: RequirementStatus
    statement: str
    source: str


@dataclass
class FindingId:
    """Names a broken expectation in the report's results."""

    check: str
    expectation: str


@dataclass
class Cause:
    """One thing to put right, and the findings that come of it."""

    id: str
    impact: Impact
    verdict: Literal["fail", "warn", "waived"]
    summary: str
    fix: str | None
    # The command that runs the checks of its findings again.
    rerun: str
    # The one that shows it best comes first.
    findings: list[FindingId]
    # The ids of the answers that it makes a no.
    breaks: list[str] = field(default_factory=list)
    # True of the one cause that holds every finding which the reference server has too.
    reference_too: bool = False


@dataclass
class Answer:
    """What the run says to a question that people ask about a server."""

    id: str
    question: str
    answer: Literal["yes", "no", "not checked"]
    # What would check it, or check more of it.
    detail: str | None = None
    # The ids of the causes of a no, or of the failures that qualify a yes.
    causes: list[str] = field(default_factory=list)


@dataclass(kw_only=True)
class Report:
    """Everything that a run found. Each format is drawn from this."""

    format: Literal[1] = 1
    target: str
    mode: Mode
    # ISO 8601, in UTC.
    started: str
    seconds: float
    suite_version: str = ""
    lexicon_pin: str = ""
    server_version: str | None = None
    profile: str | None = None
    strict: bool = False
    requests: int = 0
    # What follows `atcontract check` to run the same way again, without secrets or --yes.
    arguments: list[str] = field(default_factory=list)
    answers: list[Answer] = field(default_factory=list)
    # Worst first. Every broken expectation belongs to exactly one.
    causes: list[Cause] = field(default_factory=list)
    # Not in the repr, which asyncio.run builds of its result: that took 15 ms and more.
    results: list[CheckResult] = field(repr=False)
    requirements: list[RequirementResult] = field(default_factory=list, repr=False)
    # The endpoints that the run found to be served.
    served: list[str] = field(default_factory=list)
    stale_waivers: list[Waiver] = field(default_factory=list)
    # Why the run is incomplete, each with its remedy.
    problems: list[str] = field(default_factory=list)
    # What changed no verdict but is worth knowing, such as a link that drops requests.
    notices: list[str] = field(default_factory=list)
    # What the run made and could not remove.
    leftovers: list[str] = field(default_factory=list)

    def __getitem__(self, check_id: str) -> CheckResult:
        return {result.id: result for result in self.results}[check_id]

    @property
    def counts(self) -> Counter[Verdict]:
        return Counter(result.verdict for result in self.results)

    @property
    def exit_status(self) -> int:
        """0 if nothing failed, 1 if something did, 2 if nothing was judged, 3 if incomplete."""
        unwaived = any(not each.waiver for result in self.results for each in result.broken)
        if self.counts["fail"] or (self.strict and (unwaived or self.stale_waivers)):
            return 1
        if self.counts["error"] or self.problems:
            return 3
        return 0 if self.counts["pass"] or self.counts["warn"] else 2
