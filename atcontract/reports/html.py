"""The report as one page: coverage by area, findings with their evidence, and every check."""

from collections import Counter
from collections.abc import Iterable, Iterator

from atcontract.reports import summary
from atcontract.reports.findings import Entry, curl, entries, transcript
from atcontract.reports.page import Content, badge, link, page, table, tag
from atcontract.runner.results import VERDICTS, CheckResult, Report, RequirementResult


def render(report: Report) -> str:
    authorities = summary.by_authority(report).items()
    found = entries(report)
    return page(
        f"atcontract: {report.target}",
        tag("h1", report.target),
        tag("p", summary.outcome(report), class_=f"outcome status-{report.exit_status}"),
        (tag("p", notice, class_="notice") for notice in summary.notices(report)),
        tag("h2", "Requirements by area"),
        _coverage(report),
        tag("div", _filters(report), class_="filters"),
        tag("h2", "Findings"),
        [_finding(entry) for entry in found] or tag("p", "None."),
        tag("h2", "Checks"),
        map(_check, report.results),
        tag("h2", "Claim"),
        table(["Authority", *VERDICTS], ([a, *(n[v] for v in VERDICTS)] for a, n in authorities)),
        _facts(summary.claim(report).items()),
    )


def _coverage(report: Report) -> Iterator[Content]:
    totals = Counter(requirement.standing for requirement in report.requirements)
    keys = ((tag("i", class_=each), f"{totals[each]} {each}") for each in summary.STANDINGS)
    yield tag("p", (tag("span", key) for key in keys), class_="legend")
    for area, requirements in summary.by_area(report).items():
        passed = sum(each.standing == "passed" for each in requirements)
        squares = (tag("i", class_=r.standing, title=f"{r.id}: {r.standing}") for r in requirements)
        heading = (
            tag("b", area),
            tag("span", squares),
            tag("small", f"{passed} of {len(requirements)}"),
        )
        rows = table(["Id", "Standing", "Level", "Requirement"], map(_requirement, requirements))
        yield tag("details", tag("summary", heading), rows, class_="area")


def _requirement(each: RequirementResult) -> list[Content]:
    return [link(each.id, each.source), badge(each.standing), each.level, each.statement]


def _filters(report: Report) -> Iterator[Content]:
    for verdict in VERDICTS:
        box = tag("input", type="checkbox", value=verdict, checked="")
        yield tag("label", box, f"{verdict} ({report.counts[verdict]})")
    yield tag("input", type="search", placeholder="Filter by any text", aria_label="Filter")


def _finding(entry: Entry) -> Content:
    each, waiver = entry.expectation, entry.expectation.waiver
    facts: list[tuple[str, Content]] = [("Level", each.level), ("Why", entry.check.rationale)]
    facts += [("Source", link(cite, url)) for cite, url in entry.sources]
    facts += [("Waiver", link(waiver.note, waiver.link))] if waiver else []
    for seen in each.findings:
        facts += [("Expected", tag("code", seen.expected)), ("Actual", tag("code", seen.actual))]
        facts += [("Note", seen.note)] if seen.note else []
        if wire := seen.wire:
            shown = tag("pre", "\n".join(transcript(wire))), tag("pre", curl(wire))
            facts.append(("Wire", tag("details", tag("summary", "Request and response"), shown)))
    facts += [("Remark", remark) for remark in entry.remarks]
    facts += [("Also", tag("code", line)) for line in entry.others]
    more = f" and {len(entry.members) - 1} more" if entry.others else ""
    title = tag("code", f"{entry.check.id}: {each.id}{more}"), tag("small", each.rule)
    return tag(
        "details",
        tag("summary", badge(entry.label), tag("span", title)),
        _facts(facts),
        class_="row finding",
        data_verdict="fail" if entry.label == "fail" else "warn",
        open="" if entry.label == "fail" else None,
    )


def _check(result: CheckResult) -> Content:
    title = tag("code", result.id), tag("small", summary.detail(result))
    rows = (
        [
            badge(summary.HELD[each.held]),
            tag("code", each.id),
            each.level,
            (each.rule, tag("small", each.reason)),
        ]
        for each in result.expectations
    )
    return tag(
        "details",
        tag("summary", badge(result.verdict), tag("span", title)),
        tag("p", f"{result.title} {result.rationale}"),
        table(["Outcome", "Expectation", "Level", "Rule"], rows),
        class_="row check",
        data_verdict=result.verdict,
    )


def _facts(facts: Iterable[tuple[str, Content]]) -> Content:
    return tag("dl", ((tag("dt", name), tag("dd", value)) for name, value in facts))
