"""JUnit XML: a suite for each tier, and a case for each check."""

from collections import Counter
from itertools import groupby
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from click import unstyle

from atcontract.protocol.text import printable
from atcontract.reports import summary, terminal
from atcontract.reports.findings import Entry
from atcontract.runner.results import CheckResult, Report


def render(report: Report) -> str:
    root = Element("testsuites", name=printable(report.target), time=str(report.seconds))
    for tier, results in groupby(report.results, key=lambda result: result.tier):
        suite = SubElement(root, "testsuite", name=summary.tier_title(tier))
        suite.extend(_case(result, report.strict) for result in results)
    # Otherwise a run that fails for these alone would show as green.
    whole = [("error", text) for text in report.problems]
    whole += [
        ("failure", f"stale waiver: {waiver.check} {waiver.expectation}")
        for waiver in (report.stale_waivers if report.strict else ())
    ]
    if whole:
        suite = SubElement(root, "testsuite", name="The run")
        for number, (tag, text) in enumerate(whole, 1):
            case = SubElement(suite, "testcase", classname="run", name=f"problem {number}")
            SubElement(case, tag, message=printable(text))
    for element in (root, *root):
        tags = Counter(inner.tag for inner in element.iter())
        names = {
            "tests": "testcase",
            "failures": "failure",
            "errors": "error",
            "skipped": "skipped",
        }
        element.attrib |= {name: str(tags[tag]) for name, tag in names.items()}
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _case(result: CheckResult, strict: bool) -> Element:
    id = printable(result.id)
    case = Element("testcase", classname=id.partition(".")[0], name=id, time=str(result.seconds))
    found = (Entry([(result, each)]) for each in result.broken)
    text = "\n".join(unstyle(line) for entry in found for line in terminal.finding(entry, True))
    unwaived = [each for each in result.broken if not each.waiver]
    if result.verdict == "fail" or (strict and unwaived):
        message = printable(" ".join(each.rule for each in unwaived))
        SubElement(case, "failure", message=message).text = text
        return case
    if tag := {"error": "error", "skip": "skipped"}.get(result.verdict):
        SubElement(case, tag, message=printable(result.reason or ""))
    if text:
        SubElement(case, "system-out").text = text
    return case
