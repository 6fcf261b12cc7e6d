"""The GitHub Action."""

import os
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import httpx
import yaml
from dotenv import dotenv_values

from atcontract.local.provision import from_conda_forge
from atcontract.local.stack import reserved_port

ROOT = Path(__file__).parents[2]


def test_actionlint_accepts_the_action_and_a_workflow_that_uses_it(tmp_path):
    actionlint = from_conda_forge("actionlint", "actionlint") / "bin" / "actionlint"
    # It finds a local action from the root of a git repository.
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    shutil.copytree(ROOT / ".github", tmp_path / ".github")
    shutil.copy(ROOT / "action.yml", tmp_path)
    linted = subprocess.run([actionlint], cwd=tmp_path, capture_output=True, text=True)
    assert (linted.returncode, linted.stdout) == (0, "")


def start_step(name, folder, inputs):
    """Starts a step of the action as GitHub would, in a process group of its own."""
    steps = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"]
    [step] = [each for each in steps if each.get("name") == name]
    if not (folder / "atcontract").exists():
        (folder / "atcontract").symlink_to(sys.prefix)
    env = {key: inputs[value.split()[1].split(".")[1]] for key, value in step["env"].items()}
    env |= {"RUNNER_TEMP": str(folder), "GITHUB_STEP_SUMMARY": "summary", "GITHUB_ENV": "env"}
    env |= {"ATCONTRACT_ONLY": "discovery."}
    command = ["bash", "-eo", "pipefail", "-c", step["run"]]
    return subprocess.Popen(command, cwd=folder, env=os.environ | env, process_group=0)


def check_step(folder, url):
    """Its status, and the job summary."""
    inputs = {"url": url, "mode": "readonly", "profile": "", "wait": "0", "reports": "out"}
    return start_step("Check the server", folder, inputs).wait(), (folder / "summary").read_text()


def test_its_directory_outlasts_the_step_and_serves_a_second_use(tmp_path):
    with reserved_port() as port:
        arguments = "Start a PLC directory", tmp_path, {"plc-port": str(port)}
        first = start_step(*arguments)
        try:
            assert (first.wait(), start_step(*arguments).wait()) == (0, 0)
            url = dotenv_values(tmp_path / "env")["ATCONTRACT_PLC_URL"]
            assert httpx.get(f"{url}/_health", trust_env=False, timeout=None).status_code == 200
        finally:
            os.killpg(first.pid, signal.SIGTERM)


def test_its_check_step_writes_the_reports_and_the_job_summary(rig, tmp_path):
    status, summary = check_step(tmp_path, rig.url)
    assert (status, summary.startswith("## atcontract: Nothing failed")) == (0, True)
    assert len(list(tmp_path.glob("out/report.*"))) == 4


def test_the_summary_explains_a_run_that_never_began(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "report.md").write_text("An earlier run's")
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        status, summary = check_step(tmp_path, f"http://{address}")
    assert (status, "exit status 2" in summary) == (2, True)
    assert any(line.startswith("    Error:") and address in line for line in summary.splitlines())
    assert not list(tmp_path.glob("out/*"))
