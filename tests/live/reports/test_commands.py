"""The command line, as a CI job uses it."""

import json
import os
import signal
import subprocess
import sys
import threading

import pytest

from atcontract import save_report
from atcontract.cli.check import command as check
from tests.live.reports.conftest import hostile_text
from tests.rig import Reply, error, fault

METADATA = ["--only", "oauth.metadata.server"]


def test_json_alone_goes_to_standard_output(cli, rig, tmp_path):
    files = [tmp_path / f"run.{extension}" for extension in ("json", "xml", "md", "html")]
    ran = cli("check", rig.url, *METADATA, "--json", "-v", *(f"--report={file}" for file in files))
    report = json.loads(ran.stdout)
    assert (ran.exit_code, report["format"], report["results"][0]["verdict"]) == (0, 1, "pass")
    assert all("oauth.metadata.server" in file.read_text() for file in files)


def test_piped_output_is_plain(cli, rig):
    ran = cli("check", rig.url, *METADATA, "--verbose")
    assert "PASS   oauth.metadata.server" in ran.output
    assert "\x1b" not in ran.output
    assert "Can people sign in?" not in ran.output


def test_a_tilde_that_the_shell_left_means_home(cli, rig, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "env").touch()
    files = ["--report=~/run.json", "--write-profile=~/ours.toml", "--env-file=~/env"]
    assert cli("check", rig.url, *METADATA, *files).exit_code == 0
    assert {"run.json", "ours.toml"} <= set(os.listdir(tmp_path))
    assert cli("report", "~/run.json").exit_code == 0
    assert cli("report", "~/run.json", "--report=~/run.json").exit_code == 2


@pytest.mark.parametrize("words", [["--admin-password", "hunter2"], ["--admin-password=hunter2"]])
def test_a_secret_given_as_an_option_is_sent_to_its_variable(cli, words):
    ran = cli("check", "--local", *words)
    assert (ran.exit_code, "ATCONTRACT_ADMIN_PASSWORD" in ran.stderr) == (2, True)
    assert "hunter2" not in ran.output


@pytest.mark.parametrize("name", ["file/run.json", "run.pdf"])
def test_an_unusable_report_path_is_refused_before_the_run(cli, rig, tmp_path, name):
    @fault({})
    async def counts(call):
        calls.append(call.path)

    calls = []
    (tmp_path / "file").touch()
    with rig.under(counts):
        ran = cli("check", rig.url, "--report", tmp_path / name)
    assert (ran.exit_code, calls, name in ran.stderr) == (2, [], True)


def test_a_written_profile_turns_ci_on_and_strict_notices_a_fix(cli, rig, tmp_path):
    (profile := tmp_path / "mine.toml").write_text("# Keep me\nformat = 1")
    run = ["check", rig.url, *METADATA]
    with rig.under(hostile_text):
        assert cli(*run, "--write-profile", profile).exit_code == 1
        assert cli(*run, "--profile", profile, "--strict").exit_code == 0
        assert cli(*run, "--only", "discovery.", "--profile", profile, "--strict").exit_code == 1
        assert "Added 0 waivers" in cli(*run, "--write-profile", profile).stderr
    assert profile.read_text().startswith("# Keep me")
    assert cli(*run, "--profile", profile).exit_code == 0
    mended = cli(*run, "--profile", profile, "--strict")
    assert (mended.exit_code, "Stale waiver" in mended.stdout) == (1, True)


def test_writing_a_profile_names_the_checks_that_it_cannot_cover(cli, rig, tmp_path):
    @fault({}, on="/xrpc/_health")
    async def behind_a_gateway(call):
        return Reply(502, "Bad Gateway")

    with rig.under(behind_a_gateway):
        only = "discovery.server.health"
        ran = cli("check", rig.url, "--only", only, "--write-profile", tmp_path / "ours.toml")
    assert (ran.exit_code, f"--skip {only}" in ran.stderr) == (3, True)


def test_saved_runs_side_by_side_put_regressions_first(cli, clean_report, broken_report, tmp_path):
    save_report(clean_report, old := tmp_path / "old.json")
    save_report(broken_report, new := tmp_path / "new.json")
    assert "oauth.metadata.server: issuer" in cli("report", new).stdout
    files = [f"--report={tmp_path / name}" for name in ("m.md", "m.html")]
    rows = json.loads(cli("report", old, new, "--json", *files).stdout)["rows"]
    assert [(row["id"], row["change"]) for row in rows[:2]] == [
        ("discovery.server.health", "regression"),
        ("oauth.metadata.server", "regression"),
    ]
    assert "regression: answers" in (tmp_path / "m.html").read_text()
    assert "improvement" in cli("report", new, old).stdout
    assert cli("report", old, new, "--report", old).exit_code == 2


def test_comparing_runs_fails_on_a_loss_or_a_regression(
    cli, rig, clean_report, broken_report, tmp_path
):
    @fault({}, on="sync.listRepos")
    async def unserved(call):
        return error(501, "MethodNotImplemented")

    def compare(*reports):
        files = [tmp_path / f"{number}.json" for number in range(len(reports))]
        for report, file in zip(reports, files, strict=True):
            save_report(report, file)
        return cli("report", *files, "--fail-on-regression")

    only = ["contract.com.atproto.sync.listRepos", "discovery.server.health"]
    served, lost = rig.run(only=only), rig.run(unserved, only=only)
    assert lost.exit_status == 0
    ran = compare(served, lost)
    assert (ran.exit_code, "lost: the server does not serve" in ran.stdout) == (1, True)
    assert compare(lost, served).exit_code == 0
    assert compare(clean_report, broken_report).exit_code == 1
    assert compare(clean_report, clean_report).exit_code == 0
    assert compare(clean_report).exit_code == 2


def test_help_puts_every_option_in_a_group_and_the_common_ones_first(cli):
    text = cli("check", "--help").stdout
    first = text.partition("Most runs need only these:")[2].partition("\n\n")[0]
    assert "--mode" in first
    assert "--connect-to" not in first
    assert all(option.opts[-1] in text for option in check.params[1:])
    assert "Other options" not in text, "add the new option to a group in cli/check.py"


def test_list_and_explain(cli):
    assert "oauth.metadata.resource" in cli("list", "--only", "OAUTH-19").stdout
    assert "rfc9728" in cli("explain", "oauth.metadata.resource").stdout
    assert "oauth.metadata.resource" in cli("explain", "oauth-19").stdout
    assert "rfc9728" in cli("explain", "oauth.metadata.resource: served").stdout
    assert cli("explain", "nothing").exit_code == 2


def test_shell_completion():
    words = {"_ATCONTRACT_COMPLETE": "bash_complete", "COMP_CWORD": "3"}
    env = os.environ | words | {"COMP_WORDS": "atcontract check --only oauth.metadata.s"}
    ran = subprocess.run([sys.executable, "-m", "atcontract"], env=env, capture_output=True)
    assert ran.stdout.split() == [b"plain,oauth.metadata.server"]


HANGS = '''
import asyncio
from atcontract.runner.dsl import *

@check("mine.hangs", tier=1, mode="mutate", authority="spec", rationale="To be stopped.",
       expectations=[must("a", "A.", cites="XRPC-01")], requires=Needs(accounts=["alice"]))
async def hangs(ctx):
    """Hangs."""
    await (await ctx.account("alice")).write()
    await asyncio.Event().wait()
'''


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_run_cleans_up_and_reports(rig, tmp_path, stop):
    @fault({}, on=["repo.createRecord", "admin.deleteAccount"])
    async def watches(call):
        if call.json:
            seen[call.nsid.rpartition(".")[2]].set()

    seen = {"createRecord": threading.Event(), "deleteAccount": threading.Event()}
    (tmp_path / "mine.py").write_text(HANGS)
    (tmp_path / "env").write_text(f"ATCONTRACT_ADMIN_PASSWORD={rig.stack.admin_password}\n")
    words = "--mode mutate --checks mine.py --only mine --env-file env --state-dir . --json"
    command = [sys.executable, "-m", "atcontract", "check", rig.url, *words.split()]
    command += ["--plc-url", rig.options()["plc_url"]]
    with rig.under(watches):
        process = subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE)
        assert seen["createRecord"].wait(30)
        process.send_signal(stop)
        report = json.loads(process.communicate(timeout=30)[0])
        assert seen["deleteAccount"].is_set()
    assert (process.returncode, report["problems"]) == (3, ["the run was interrupted"])
    assert not list(tmp_path.glob("accounts/*"))


def test_json_output_loads_no_renderer(clean_report, tmp_path):
    save_report(clean_report, file := tmp_path / "run.json")
    command = [sys.executable, "-X", "importtime", "-m", "atcontract", "report", file, "--json"]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()
    assert {"click", "rich", "jinja2"} & set(imported) == {"click"}


def test_help_loads_no_client():
    command = [sys.executable, "-X", "importtime", "-m", "atcontract", "--help"]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()
    assert {"click", "asyncio", "httpx", "pydantic"} & set(imported) == {"click"}
