"""Copies the pinned vectors into the user's cache."""

import shutil
import tempfile
from pathlib import Path

from atcontract.programs import run_program
from atcontract.protocol.errors import InputError


def fetch(source: str, commit: str, folder: Path) -> None:
    """The folder appears whole or not at all."""
    if shutil.which("git") is None:
        raise InputError(f"this needs git; or download {source} yourself and give --interop DIR")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            clone = Path(scratch, "clone")
            run_program(["git", "clone", "--no-checkout", "--", source, clone], f"clone {source}")
            purpose = f"find commit {commit} in {source}"
            run_program(["git", "checkout", "--detach", commit], purpose, folder=clone)
            shutil.rmtree(clone / ".git")
            clone.rename(folder)
    except OSError as problem:
        # Another fetch may have finished first.
        if not folder.is_dir():
            raise InputError(f"cannot write {folder}: {problem}") from None
