"""Runs another program, such as git or npm, and explains its failure."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

from atcontract.protocol.errors import InputError
from atcontract.protocol.text import shorten

TIME_LIMIT = 300
# Inside a git hook, these would point git at the hook's repository, whatever the folder.
_NOT_INHERITED = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")


def run_program(
    command: Sequence[str | Path], purpose: str, *, folder: Path | None = None, stdin: str = ""
) -> bytes:
    """Its output. `purpose` ends the sentence "git could not …"."""
    name = command[0]
    variables = {key: value for key, value in os.environ.items() if key not in _NOT_INHERITED}
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            env=variables | {"GIT_TERMINAL_PROMPT": "0"},
            input=stdin.encode(),
            capture_output=True,
            timeout=TIME_LIMIT,
        )
    except FileNotFoundError:
        raise InputError(f"{name} is needed to {purpose}. Install it, or name a folder.") from None
    except subprocess.TimeoutExpired:
        raise InputError(f"{name} did not {purpose} within {TIME_LIMIT} s.") from None
    if done.returncode:
        complaint = shorten(done.stderr.decode(errors="replace").strip(), 600)
        raise InputError(f"{name} could not {purpose}:\n{complaint}")
    return done.stdout
