"""Runs the real command under a memory cap, and holds it to what no server may take from it."""

import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from atcontract.settings import variable

MEMORY_CAP = 512 * 2**20
# Only a run that hangs gets this far, however busy the machine is.
_PATIENCE = 300
_LAUNCH = (
    "import resource, runpy;"
    f"resource.setrlimit(resource.RLIMIT_DATA, ({MEMORY_CAP}, {MEMORY_CAP}));"
    "runpy.run_module('atcontract', run_name='__main__')"
)


@dataclass
class Outcome:
    status: int
    terminal: str
    # The text of each report file, by its suffix.
    files: dict[str, str]

    @property
    def report(self):
        return json.loads(self.files["json"])

    @property
    def verdicts(self):
        return {result["id"]: result["verdict"] for result in self.report["results"]}

    @property
    def reasons(self):
        return "\n".join(f"{r['id']}: {r['reason']}" for r in self.report["results"] if r["reason"])


def command(*arguments, **options):
    """Options go through the environment. One given as None is left out."""
    given = {
        variable(name): "\n".join(value) if isinstance(value, list) else str(value)
        for name, value in options.items()
        if value is not None
    }
    return subprocess.run(
        [sys.executable, "-c", _LAUNCH, *arguments],
        env=os.environ | given,
        capture_output=True,
        timeout=_PATIENCE,
        stdin=subprocess.DEVNULL,
    )


def survive(target, **options):
    """The run must end by itself with every report, a quiet stderr and no crashed check."""
    with tempfile.TemporaryDirectory() as folder:
        paths = {kind: Path(folder, f"report.{kind}") for kind in ("json", "xml", "md", "html")}
        reports = [f"--report={path}" for path in paths.values()]
        done = command("check", target, "-v", *reports, **{"state_dir": folder} | options)
        assert not done.stderr, done.stderr.decode()
        assert done.returncode in (0, 1, 3), done.returncode
        files = {kind: path.read_bytes().decode() for kind, path in paths.items()}
    outcome = Outcome(done.returncode, done.stdout.decode(), files)
    crashes = [line for line in outcome.reasons.split("\n") if "check itself failed" in line]
    assert not crashes, crashes
    return outcome
