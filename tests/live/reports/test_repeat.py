"""The commands in a report, run by a shell."""

import json
import os
import ssl
import subprocess
import sys
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import trustme

import atcontract
from atcontract.reports.findings import evidence_by_cause
from atcontract.reports.repeat import arguments_of, curl
from atcontract.results.report import Wire
from tests.live.reports.conftest import HOSTILE, hostile_text
from tests.rig import error, fault


def shell(command, folder=None):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | {"PATH": path, "no_proxy": "*", "NO_PROXY": "*"}
    return subprocess.run(["bash", "-c", command], cwd=folder, env=env, capture_output=True).stdout


def findings(report):
    return {each.title: each for _, found in evidence_by_cause(report) for each in found}


def test_each_curl_command_gets_the_answer_that_the_run_got(rig, stock_report):
    repeatable = [each for each in findings(stock_report).values() if each.curl]
    assert len(repeatable) >= 3
    for each in repeatable:
        head, _, body = shell(each.curl).decode().partition("\r\n\r\n")
        assert (int(head.split()[1]), body) == (each.wire.status, each.wire.response_body)


def test_a_refused_upgrade_is_repeated_as_an_upgrade(rig):
    @fault({}, on="sync.subscribeRepos")
    async def blocks_upgrades(call):
        if "Upgrade" in call.headers:
            return error(403, "NoUpgrades")

    report = rig.run(blocks_upgrades, only="deployment.websocket.upgrade")
    with rig.under(blocks_upgrades):
        assert b"NoUpgrades" in shell(
            findings(report)["deployment.websocket.upgrade: upgrades"].curl
        )


def test_the_rerun_command_finds_the_same_cause_and_no_other(rig, broken_report):
    cause = broken_report.causes[0]
    with rig.under(hostile_text):
        again = json.loads(shell(f"{cause.rerun} --json"))
    assert {each["id"] for each in again["results"]} == {id.check for id in cause.findings}
    assert again["causes"][0]["summary"] == cause.summary


def test_a_500_that_only_another_check_provokes_is_rerun_with_that_check(rig, tmp_path):
    @fault({}, on="server.getSession")
    async def crashes_for_browsers(call):
        if "Origin" in call.headers:
            return error(500, "InternalServerError")

    mine = """
from atcontract.runner.dsl import *

@check("mine.visits", tier=1, mode="readonly", authority="spec", rationale="To provoke.",
       expectations=[must("a", "A.", cites="XRPC-01")])
async def visits(ctx):
    "Visits."
    await ctx.xrpc.query("com.atproto.server.getSession", headers={"Origin": "https://a.test"})
    ctx.holds("a")
"""
    (file := tmp_path / "mine.py").write_text(mine)
    only = ["mine.", "contract.com.atproto.server.getSession"]
    [cause] = rig.run(crashes_for_browsers, only=only, check_files=file).causes
    with rig.under(crashes_for_browsers):
        assert (
            json.loads(shell(f"{cause.rerun} --json"))["causes"][0]["id"] == cause.id == "crashes"
        )


class Echo(BaseHTTPRequestHandler):
    """Enough of a PDS to be checked. It has no health endpoint, and repeats what is posted."""

    def do_GET(self):
        described = json.dumps({"did": "did:web:pds.test", "availableUserDomains": []}).encode()
        self.answer(*(200, described) if self.path.endswith("describeServer") else (404, b"{}"))

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.answer(200, json.dumps([self.path, self.headers["Content-Type"], body.hex()]).encode())

    def answer(self, status, body):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def private_report(tmp_path_factory):
    """Of a server that takes both --ca-file and --connect-to to reach."""
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("pds.test").configure_cert(context)
    authority.cert_pem.write_to_path(ca_file := tmp_path_factory.mktemp("tls") / "my ca.pem")
    with ThreadingHTTPServer(("127.0.0.1", 0), Echo) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever).start()
        try:
            route = f"*.test:443=127.0.0.1:{server.server_port}"
            only = "discovery.server.health"
            yield atcontract.check("https://pds.test", ca_file=ca_file, connect_to=route, only=only)
        finally:
            server.shutdown()


def test_commands_connect_as_the_run_did(private_report):
    [found] = findings(private_report).values()
    assert shell(found.curl).split()[1] == b"404"
    assert b"discovery.server.health: answers" in shell(private_report.causes[0].rerun)


def test_curl_sends_the_very_bytes_and_runs_nothing_else(private_report, tmp_path):
    body = "@file\n" + HOSTILE.replace("\0", "").replace("\ud800", "é")
    wire = Wire("POST", "https://pds.test/a/../[b]", {}, body, 200, {}, "")
    answer = shell(curl(private_report, wire), tmp_path).partition(b"\r\n\r\n")[2]
    assert json.loads(answer) == ["/a/../[b]", None, body.encode().hex()]
    assert not list(tmp_path.iterdir())


def test_a_request_that_cannot_be_sent_again_is_repeated_by_its_check(private_report):
    [found] = findings(private_report).values()
    wire = replace(found.wire, request_headers={"Authorization": "Bearer [redacted]"})
    seen = replace(found.expectation.findings[0], wire=wire)
    signed_in = replace(found, expectation=replace(found.expectation, findings=[seen]))
    facts = {fact.name: fact.text for fact in signed_in.facts()}
    assert facts["repeat"].startswith("atcontract check https://pds.test")


def test_the_recorded_arguments_hold_no_secret_and_no_consent():
    settings = atcontract.Settings(
        "https://user:hunter2@pds.test",
        admin_password="hunter2",
        token="hunter2",
        headers=["X-Key: hunter2"],
        proxy="http://hunter2@localhost:3128",
        mailbox="smtp://localhost:2525",
        yes=True,
    )
    assert sorted(arguments_of(settings)) == [
        "--header=X-Key: [redacted]",
        "--mailbox=smtp://localhost:2525",
        "--proxy=http://[redacted]@localhost:3128",
        "--token=[redacted]",
        "https://[redacted]@pds.test",
    ]
