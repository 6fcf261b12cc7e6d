import json
import subprocess
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import jsonschema
import pytest
from markdown_it import MarkdownIt

from atcontract import InputError, load_report, save_report
from atcontract.reports import document, terminal
from atcontract.reports.files import render
from atcontract.reports.findings import curl, grouped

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


def test_the_terminal_shows_the_rule_its_source_and_the_wire(broken_report, capsys):
    terminal.show(broken_report)
    text = capsys.readouterr().out
    for part in [
        "issuer is exactly the origin",
        "OAUTH-05 https://atproto.com/specs/oauth#server-metadata",
        f"> GET {broken_report.target}/.well-known/oauth-authorization-server",
        "curl -ig --url",
        "The reference server breaks this too.",
    ]:
        assert part in text
    assert "\x1b[2J" not in text
    assert "\u202e" not in text


def test_findings_that_the_reference_shares_come_after_the_others(broken_report):
    shared = [group.expectation.reference_too for group in grouped(broken_report)]
    assert shared == sorted(shared)
    assert set(shared) == {False, True}


def test_the_curl_command_repeats_the_request_and_runs_nothing_else(broken_report, tmp_path):
    wire = broken_report["xrpc.errors.challenge"]["header"].findings[0].wire
    nasty = broken_report["discovery.server.health"]["answers"].findings[0].actual
    command = curl(replace(wire, request_headers={"X-Echo": nasty}))
    ran = subprocess.run(f"{command} --noproxy '*'", shell=True, cwd=tmp_path, capture_output=True)
    assert b" 401 " in ran.stdout
    assert not list(tmp_path.iterdir())


def test_junit_counts_what_the_run_found(broken_report):
    root = ElementTree.fromstring(render(broken_report, ".xml"))
    counts = broken_report.counts
    totals = [int(root.get(name)) for name in ("tests", "failures", "skipped")]
    assert totals == [counts.total(), counts["fail"], counts["skip"]]
    assert "expected" in root.find(".//testcase[@name='oauth.metadata.server']/failure").text


def test_a_servers_text_stays_text_in_markdown(broken_report):
    html = MarkdownIt("commonmark").enable("table").render(render(broken_report, ".md"))
    assert "&lt;script&gt;" in html
    for markup in ("<script", "<img", "<h1>Heading", 'href="javascript'):
        assert markup not in html
