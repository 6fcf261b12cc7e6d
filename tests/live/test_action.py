"""The GitHub Action."""

import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import yaml

from atcontract.local.provision import from_conda_forge

ROOT = Path(__file__).parents[2]


def test_actionlint_accepts_the_action_and_a_workflow_that_uses_it(tmp_path):
    actionlint = from_conda_forge("actionlint", "actionlint") / "bin" / "actionlint"
    # It finds a local action from the root of a git repository.
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    shutil.copytree(ROOT / ".github", tmp_path / ".github")
    shutil.copy(ROOT / "action.yml", tmp_path)
    linted = subprocess.run([actionlint], cwd=tmp_path, capture_output=True, text=True)
    assert (linted.returncode, linted.stdout) == (0, "")


def check_step(folder, url):
    """Runs the action's last step as GitHub would. Returns its status and the job summary."""
    step = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"][-1]
    (folder / "atcontract").symlink_to(sys.prefix)
    inputs = {"url": url, "mode": "readonly", "profile": "", "wait": "0", "reports": "out"}
    env = {name: inputs[value.split()[1].split(".")[1]] for name, value in step["env"].items()}
    env |= {"RUNNER_TEMP": str(folder), "GITHUB_STEP_SUMMARY": "summary"}
    env |= {"ATCONTRACT_ONLY": "discovery."}
    command = ["bash", "-eo", "pipefail", "-c", step["run"]]
    ran = subprocess.run(command, cwd=folder, env=os.environ | env)
    return ran.returncode, (folder / "summary").read_text()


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
