"""Behind real nginx and Caddy, each mistake gives one cause, with its fix on the last screen.

To save time, most runs take only some checks. ATCONTRACT_WHOLE_RUNS=1 has them take all.
"""

import json
import os
import socket
import textwrap
from contextlib import ExitStack

import pytest
from click.testing import CliRunner

from atcontract.cli import main
from atcontract.local import LocalStack
from atcontract.local.background import Background
from atcontract.local.names import name_server
from tests.live.deployment.mistakes import FOUND, PDS, REFUSED, SOUND, Mistake, unchanged
from tests.live.deployment.proxies import HOST, Certificates, program, serving
from tests.rig.reference import HURRY

COLUMNS, ROWS = 100, 30
FAR_REACHING = ("websocket-not-forwarded", "error-pages", "cors-doubled", "host-not-passed-on")
WHOLE = bool(os.environ.get("ATCONTRACT_WHOLE_RUNS"))
SOME = [
    "deployment.",
    "xrpc.",
    "identity.handle.",
    "oauth.metadata.",
    "oauth.grant.code-flow",
    "repo.delete.",
]
NO_MISTAKE = Mistake("", (unchanged, ""), (unchanged, ""), writes=True)
# As Caddy's own authority issues them: half of a short life is no reason to warn.
SHORT_LIVED = Mistake("", (unchanged, ""), (unchanged, ""), certificate={"days": (-0.25, 0.25)})
SETUPS = FOUND | REFUSED | {"sound": NO_MISTAKE, "short-lived": SHORT_LIVED}


def cases(mistakes):
    return [(proxy, name) for proxy in SOUND for name in mistakes if getattr(SETUPS[name], proxy)]


@pytest.fixture(scope="module")
def check(tmp_path_factory):
    """Runs the command against one setup. Each proxy starts when it is first needed."""
    folder, ports = tmp_path_factory.mktemp("proxies"), {}
    certificates = Certificates(folder)
    settings = {
        "PDS_HOSTNAME": HOST,
        "PDS_SERVICE_DID": f"did:web:{HOST}",
        "PDS_SERVICE_HANDLE_DOMAINS": f".{HOST}",
    }

    def sites(proxy):
        for _, name in (case for case in cases(SETUPS) if case[0] == proxy):
            text = getattr(SETUPS[name], proxy)[0](SOUND[proxy])
            text = text.replace(PDS, stack.direct_url.removeprefix("http://"))
            text = text.replace("CLOSED_PORT", f"127.0.0.1:{closed.getsockname()[1]}")
            yield name, (text, *certificates.issue(f"{proxy}-{name}", **SETUPS[name].certificate))

    def run(proxy, name, *more):
        if proxy not in ports:
            if not program(proxy):
                pytest.skip(f"needs {proxy}")
            ports[proxy] = held.enter_context(serving(proxy, dict(sites(proxy)), folder))
        setup, report = SETUPS[name], folder / f"{proxy}-{name}.json"
        names = f"*{HOST}" if setup.wildcard_dns else HOST
        arguments = [
            *("check", f"https://{HOST}", "--profile=reference-pds"),
            f"--connect-to={names}:443=127.0.0.1:{ports[proxy][name]}",
            f"--ca-file={certificates.ca_file}",
            f"--dns-server={no_records.address}",
            f"--plc-url={stack.plc_url}",
            f"--report={report}",
            f"--mode={'mutate' if setup.writes else 'readonly'}",
        ]
        if not (WHOLE or name == "short-lived" or (proxy == "nginx" and name in FAR_REACHING)):
            arguments += [f"--only={prefix}" for prefix in SOME]
        account = stack.account
        login = {"ATCONTRACT_IDENTIFIER": account.handle, "ATCONTRACT_PASSWORD": account.password}
        ran = CliRunner().invoke(
            main, [*arguments, *setup.arguments, *more], env=login, catch_exceptions=False
        )
        return ran, json.loads(report.read_text()) if report.exists() else None

    with ExitStack() as held:
        if not any(map(program, SOUND)):
            pytest.skip("needs nginx or Caddy")
        stack = held.enter_context(LocalStack(settings=settings, preload=[HURRY]))
        no_records = held.enter_context(Background()).enter(name_server("nothing.invalid", 0))
        closed = held.enter_context(socket.socket())
        closed.bind(("127.0.0.1", 0))
        yield run


def own_causes(report):
    return [cause for cause in report["causes"] if not cause["reference_too"]]


def last_screen(output):
    """The lines that are still in sight when the command ends."""
    lines, rows = [], 0
    for line in reversed(output.splitlines()):
        rows += len(textwrap.wrap(line, COLUMNS)) or 1
        if rows <= ROWS:
            lines.insert(0, line)
    return "\n".join(lines)


@pytest.mark.parametrize(("proxy", "name"), cases(["sound", "short-lived"]))
def test_a_sound_deployment_has_no_finding_of_its_own(check, proxy, name):
    ran, report = check(proxy, name)
    assert (own_causes(report), ran.exit_code) == ([], 0), ran.output
    verdicts = {result["id"]: result["verdict"] for result in report["results"]}
    judged = {"deployment.tls.renewal", "deployment.oauth.assets", "identity.handle.resolves"}
    if SETUPS[name].writes:
        judged |= {"deployment.cache.fresh", "deployment.proxy.upload-limit"}
    assert {verdicts[id] for id in judged} == {"pass"}


@pytest.mark.parametrize(("proxy", "name"), cases(FOUND))
def test_one_cause_with_its_fix(check, proxy, name):
    mistake, (ran, report) = FOUND[name], check(proxy, name)
    causes, screen = own_causes(report), last_screen(ran.stdout)
    assert [cause["id"] for cause in causes] == [mistake.diagnosis], ran.output
    assert causes[0]["summary"] in screen
    assert getattr(mistake, proxy)[1] in causes[0]["fix"]
    assert getattr(mistake, proxy)[1].replace("`", "") in screen.replace("`", "")
    assert ran.exit_code == (0 if mistake.warns else 1), ran.output


@pytest.mark.parametrize(("proxy", "name"), cases(REFUSED))
def test_a_server_that_cannot_be_checked_is_told_why(check, proxy, name):
    mistake, (ran, _) = REFUSED[name], check(proxy, name)
    assert ran.exit_code == 2
    assert mistake.diagnosis in ran.stderr
    (line,) = (each for each in ran.stderr.splitlines() if each.lower().strip().startswith(proxy))
    assert getattr(mistake, proxy)[1] in line


def test_too_little_time_to_hear_silence_is_a_skip(check):
    quiet = "deployment.websocket.quiet"
    ran, report = check("nginx", "short-lived", "--allow-slow", "--max-time=8", f"--only={quiet}")
    assert "longer --max-time" in report["results"][0]["reason"], ran.output
    assert not report["problems"]
