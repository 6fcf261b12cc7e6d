"""The GitHub Action."""

import os
import shutil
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


def test_its_check_step_writes_the_reports_and_the_job_summary(rig, tmp_path):
    step = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"][-1]
    (tmp_path / "atcontract").symlink_to(sys.prefix)
    inputs = {"url": rig.url, "mode": "readonly", "profile": "", "wait": "5", "reports": "out"}
    env = {name: inputs[value.split()[1].split(".")[1]] for name, value in step["env"].items()}
    env |= {"RUNNER_TEMP": str(tmp_path), "GITHUB_STEP_SUMMARY": "summary"}
    env |= {"ATCONTRACT_ONLY": "discovery."}
    subprocess.run(["bash", "-ec", step["run"]], cwd=tmp_path, env=os.environ | env, check=True)
    assert (tmp_path / "summary").read_text().startswith("# atcontract: Nothing failed")
    assert len(list(tmp_path.glob("out/report.*"))) == 4
