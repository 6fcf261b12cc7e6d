import json
import re
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import jsonschema
import pytest
from markdown_it import MarkdownIt

from atcontract import InputError, load_report, save_report
from atcontract.reports import document, terminal
from atcontract.reports.causes import diagnosed
from atcontract.reports.files import render

PUBLISHED = Path(__file__).parents[3] / "docs" / "report.schema.json"


def test_a_saved_report_opens_whole_and_fits_the_published_schema(broken_report, tmp_path):
    save_report(broken_report, file := tmp_path / "new folder" / "run.JSON")
    assert load_report(file) == broken_report
    assert json.loads(PUBLISHED.read_text()) == document.schema(), "run `make generate`"
    jsonschema.validate(json.loads(file.read_text()), document.schema())


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_report_redirected_on_windows(clean_report, tmp_path, encoding):
    (file := tmp_path / "run.json").write_text(document.render(clean_report), encoding)
    assert load_report(file) == clean_report


@pytest.mark.parametrize(
    ("text", "cause"), [("PASS", "not JSON"), ("[]", "the document"), ('{"format": 2}', "upgrade")]
)
def test_what_is_no_report_is_refused(tmp_path, text, cause):
    (file := tmp_path / "run.json").write_text(text)
    with pytest.raises(InputError, match=cause):
        load_report(file)


def test_the_terminal_ends_with_causes_and_answers(broken_report, capsys):
    terminal.show(broken_report)
    text = capsys.readouterr().out
    parts = [
        "1 FAIL   The OAuth metadata names another address",
        "found  oauth.metadata.server: issuer",
        "fix  Set the server's hostname",
        f"repeat  curl -ig --url {broken_report.target}/.well-known/oauth-authorization-server",
        "rerun  atcontract check",
        "`--profile reference-pds`" if broken_report.server_version else "reference server shares",
        "Do third-party apps work?      no           see 1",
        "Failed. ",
    ]
    places = [text.index(part) for part in parts]
    assert places == sorted(places)
    assert "PASS" not in text


def test_verbose_shows_every_check_and_the_rule_its_source_and_the_wire(broken_report, capsys):
    terminal.show(broken_report, verbose=True)
    text = capsys.readouterr().out
    for part in [
        *(result.id for result in broken_report.results),
        "issuer is exactly the origin",
        "OAUTH-05 https://atproto.com/specs/oauth#server-metadata",
        f"> GET {broken_report.target}/.well-known/oauth-authorization-server",
    ]:
        assert part in text
    assert "\x1b[2J" not in text
    assert "\u202e" not in text


def test_a_healthy_server_takes_a_few_lines_and_no_count_says_failed(stock_report, capsys):
    terminal.show(stock_report)
    text = capsys.readouterr().out
    assert sum(len(line) // 80 + 1 for line in text.splitlines()) <= 25
    assert "`--profile reference-pds`" in text
    assert len(render(stock_report, ".md")) < 1200
    assert "failed" in {each.standing for each in stock_report.requirements}
    terminal.show(stock_report, verbose=True)
    assert re.findall(r"\w+ failed", capsys.readouterr().out) == ["0 failed", "Nothing failed"]


def test_a_run_that_judged_nothing_is_green_in_no_format(stock_report, capsys):
    skipped = [result for result in stock_report.results if result.verdict == "skip"]
    terminal.show(report := diagnosed(replace(stock_report, results=skipped)))
    for text in (capsys.readouterr().out, *(render(report, e) for e in (".md", ".html", ".xml"))):
        assert "Nothing could be judged" in text


def test_junit_has_only_what_the_schema_of_jenkins_allows(broken_report):
    counts = {"name", "tests", "failures", "errors"}
    attributes = {
        "testsuites": counts | {"time"},
        "testsuite": counts | {"skipped", "time"},
        "testcase": {"name", "classname", "time"},
        "property": {"name", "value"},
        **{tag: {"message"} for tag in ("failure", "error", "skipped")},
        **{tag: set() for tag in ("properties", "system-out")},
    }
    for element in ElementTree.fromstring(render(broken_report, ".xml")).iter():
        assert element.attrib.keys() <= attributes[element.tag]
        assert element.tag != "testsuite" or counts <= element.attrib.keys()
        assert re.fullmatch(r"\d+\.\d{3}", element.get("time", "0.000"))


def test_junit_counts_what_the_run_found(broken_report):
    root = ElementTree.fromstring(render(broken_report, ".xml"))
    counts = broken_report.counts
    totals = [int(root.get("tests")), int(root.get("failures")), len(root.findall(".//skipped"))]
    assert totals == [counts.total(), counts["fail"], counts["skip"]]
    failure = root.find(".//testcase[@name='oauth.metadata.server']/failure")
    assert failure.get("message").startswith("The OAuth metadata names another address")
    assert "expected" in failure.text


@pytest.mark.parametrize("verbose", [False, True])
def test_others_text_stays_text_in_markdown(hostile_report, verbose):
    text = render(hostile_report, ".md", verbose=verbose)
    html = MarkdownIt("commonmark").enable("table").render(text)
    assert "&lt;script&gt;" in html
    for markup in ("<script", "<img", "<h1>Heading", 'href="javascript'):
        assert markup not in html
    assert "@everyone" not in re.sub(r"(?s)<code.*?</code>", "", html)


def test_others_text_stays_text_in_junit_and_the_terminal(hostile_report, capsys):
    assert not ElementTree.fromstring(render(hostile_report, ".xml").encode()).findall(".//img")
    terminal.show(hostile_report, verbose=True)
    assert capsys.readouterr().out.replace("\n", "").isprintable()
