"""Report files: the format that an extension means, and writing them."""

import os
from collections.abc import Iterable
from pathlib import Path

from atcontract.protocol.errors import InputError
from atcontract.reports import document, junit
from atcontract.reports.matrix import Matrix
from atcontract.runner.results import Report

_EXTENSIONS = (".json", ".xml", ".md", ".html")


def refuse_unusable(paths: Iterable[Path]) -> None:
    """Called before a run, so that none is made in vain."""
    for path in paths:
        if path.suffix.lower() not in _EXTENSIONS:
            raise InputError(f"a report's name ends in {', '.join(_EXTENSIONS)}, unlike {path}")
        refuse_unwritable(path)


def refuse_unwritable(path: Path) -> None:
    existed = os.path.lexists(path)
    write(path, "", "a")
    if not existed:
        path.unlink()


def save_report(report: Report | Matrix, file: str | Path) -> None:
    """Write JSON, JUnit XML, Markdown or HTML, according to the file's extension."""
    path = Path(file)
    refuse_unusable([path])
    write(path, render(report, path.suffix.lower()))


def render(report: Report | Matrix, extension: str) -> str:
    if extension == ".json":
        return document.render(report)
    # Importing jinja2 is a noticeable part of a short run.
    from atcontract.reports.rendering import fill

    if isinstance(report, Report):
        return fill(f"report{extension}", report=report, cases=list(junit.cases(report)))
    if extension == ".xml":
        raise InputError("several runs can be written as .json, .md or .html")
    return fill(f"matrix{extension}", matrix=report)


def write(path: Path, text: str, mode: str = "w") -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open(mode, encoding="utf-8") as file:
            file.write(text)
    except OSError as problem:
        raise InputError(f"cannot write {path}: {problem.strerror}") from None
