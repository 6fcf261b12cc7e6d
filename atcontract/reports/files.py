"""Report files: the format that an extension means, and writing them."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from atcontract.protocol.errors import InputError
from atcontract.reports import document, junit
from atcontract.reports.matrix import Matrix
from atcontract.results.report import Report

_EXTENSIONS = (".json", ".xml", ".md", ".html")


def refuse_unusable(paths: Iterable[Path]) -> None:
    """Called before a run, so that none is made in vain."""
    for path in paths:
        if path.suffix.lower() not in _EXTENSIONS:
            raise InputError(f"{path} names no format; end it in one of {', '.join(_EXTENSIONS)}")
        refuse_unwritable(path)


def refuse_unwritable(path: Path) -> None:
    with _explained(path):
        if _is_special(path):
            return
        if path.exists():
            path.open("a").close()
        draft = _draft_of(path)
        draft.touch(exist_ok=False)
        draft.unlink()


def save_report(report: Report | Matrix, file: str | Path, *, verbose: bool = False) -> None:
    """Write JSON, JUnit XML, Markdown or HTML, according to the file's extension.

    `verbose` adds every check and all evidence to Markdown. The other formats always have them.
    """
    path = Path(file).expanduser()
    refuse_unusable([path])
    write(path, render(report, path.suffix.lower(), verbose=verbose))


def render(report: Report | Matrix, extension: str, *, verbose: bool = False) -> str:
    if extension == ".json":
        return document.render(report)
    # Importing jinja2 is a noticeable part of a short run.
    from atcontract.reports.rendering import fill

    if isinstance(report, Report):
        cases = list(junit.cases(report)) if extension == ".xml" else None
        return fill(f"report{extension}", report=report, cases=cases, verbose=verbose)
    if extension == ".xml":
        raise InputError("several runs can be written as .json, .md or .html")
    return fill(f"matrix{extension}", matrix=report, verbose=verbose)


def write(path: Path, text: str) -> None:
    """The file gets all of the text, or stays as it was."""
    data = text.encode()
    with _explained(path):
        if _is_special(path):
            path.write_bytes(data)
            return
        draft = _draft_of(path)
        try:
            with draft.open("xb") as file:
                if path.exists():
                    shutil.copymode(path, draft)
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(os.path.realpath(path))
        finally:
            draft.unlink(missing_ok=True)


def _is_special(path: Path) -> bool:
    """A device or a pipe, which has to be written to rather than replaced."""
    return path.is_char_device() or path.is_fifo()


def _draft_of(path: Path) -> Path:
    # Beside the file itself, so that a link to it stays a link.
    folder = Path(os.path.realpath(path)).parent
    folder.mkdir(parents=True, exist_ok=True)
    return folder / f".atcontract-{os.urandom(6).hex()}.tmp"


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as problem:
        raise InputError(f"cannot write {path}: {problem.strerror}") from None
