"""Copies the pinned vectors into the user's cache."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from atcontract.protocol.errors import InputError
from atcontract.protocol.text import printable

_TIME_LIMIT = 300


def fetch(source: str, commit: str, folder: Path) -> None:
    """The folder appears whole or not at all."""
    if shutil.which("git") is None:
        raise InputError(f"this needs git; or download {source} yourself and give --interop DIR")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            clone = Path(scratch, "clone")
            _git(f"clone {source}", "clone", "--no-checkout", "--", source, str(clone))
            checkout = "-C", str(clone), "checkout", "--detach", commit
            _git(f"find commit {commit} in {source}", *checkout)
            shutil.rmtree(clone / ".git")
            clone.rename(folder)
    except OSError as problem:
        # Another fetch may have finished first.
        if not folder.is_dir():
            raise InputError(f"cannot write {folder}: {problem}") from None


def _git(purpose: str, *arguments: str) -> None:
    # Inside a git hook, these would point the commands at the user's own repository.
    inherited = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
    environment = {name: value for name, value in os.environ.items() if name not in inherited}
    try:
        done = subprocess.run(
            ["git", *arguments],
            capture_output=True,
            text=True,
            errors="replace",
            env=environment | {"GIT_TERMINAL_PROMPT": "0"},
            timeout=_TIME_LIMIT,
        )
    except subprocess.TimeoutExpired:
        raise InputError(f"cannot {purpose}: git took over {_TIME_LIMIT} s") from None
    if done.returncode:
        raise InputError(f"cannot {purpose}: {printable(' '.join(done.stderr.split()))}")
