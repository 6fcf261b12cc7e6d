"""Report files: the format that an extension means, and writing them."""

import os
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path

from atcontract.protocol.errors import InputError
from atcontract.runner.results import Report

_MODULES = {".json": "document", ".xml": "junit", ".md": "markdown", ".html": "html"}


def refuse_unusable(paths: Iterable[Path]) -> None:
    """Called before a run, so that none is made in vain."""
    for path in paths:
        if path.suffix.lower() not in _MODULES:
            raise InputError(f"a report's name ends in {', '.join(_MODULES)}, unlike {path}")
        refuse_unwritable(path)


def refuse_unwritable(path: Path) -> None:
    existed = os.path.lexists(path)
    write(path, "", "a")
    if not existed:
        path.unlink()


def save_report(report: Report, file: str | Path) -> None:
    """Write JSON, JUnit XML, Markdown or HTML, according to the file's extension."""
    path = Path(file)
    refuse_unusable([path])
    module = import_module(f"atcontract.reports.{_MODULES[path.suffix.lower()]}")
    write(path, module.render(report))


def write(path: Path, text: str, mode: str = "w") -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open(mode, encoding="utf-8") as file:
            file.write(text)
    except OSError as problem:
        raise InputError(f"cannot write {path}: {problem.strerror}") from None
