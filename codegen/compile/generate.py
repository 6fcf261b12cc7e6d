"""Compiling a folder of lexicons into a Python package."""

import keyword
import os
import sys
from pathlib import Path
from typing import NamedTuple

from atcontract.codegen.compile.contracts import render_contracts
from atcontract.codegen.compile.models import render_models
from atcontract.codegen.read.lexicons import Lexicons, read_lexicons
from atcontract.protocol.errors import InputError

MARK = "# Written by `atcontract generate`. Edits are lost when it runs again."
"""The first line of every generated file. No other file is ever replaced or removed."""

_SUBPACKAGES = ("models", "contracts")


class FileCounts(NamedTuple):
    """What one run of `generate` did to the files of its package."""

    written: int
    unchanged: int
    removed: int


def generate(lexicons: Path, out: Path, package: str | None = None) -> FileCounts:
    """Bring `out` up to date. Everything is rendered and checked before any file is touched."""
    package = package or Path(os.path.abspath(out)).name
    _check_importable(package)
    files = {out / path: text for path, text in render(read_lexicons(lexicons), package).items()}
    try:
        return _write(out, files)
    except OSError as error:
        raise InputError(f"Cannot write {error.filename or out}: {error.strerror}.") from error


def render(lexicons: Lexicons, package: str) -> dict[str, str]:
    """Every file of the package, by its path inside it."""
    files = render_models(lexicons, package) | render_contracts(lexicons, package)
    folders = {folder for path in files for folder in Path(path).parents}
    files = {(folder / "__init__.py").as_posix(): "" for folder in folders} | files
    return {path: f"{MARK}\n{files[path]}" for path in sorted(files)}


def _check_importable(package: str) -> None:
    parts = package.split(".")
    if not all(part.isidentifier() and not keyword.iskeyword(part) for part in parts):
        reason = "it is not a Python name"
    elif parts[0] in sys.stdlib_module_names:
        reason = "the standard library has that name"
    else:
        return
    raise InputError(
        f"A package called {package!r} could not be imported: {reason}. "
        "Choose another --out folder, or give the name to import it by with --package."
    )


def _write(out: Path, files: dict[Path, str]) -> FileCounts:
    present = [
        out / "__init__.py",
        *(p for name in _SUBPACKAGES for p in out.glob(f"{name}/**/*.py")),
    ]
    ours = {path for path in present if _is_generated(path)}
    # A package's own `__init__.py` serves as well as our empty one.
    wanted = {
        path: text.encode()
        for path, text in files.items()
        if path in ours or text != f"{MARK}\n" or not path.is_file()
    }
    for path in sorted(wanted.keys() - ours):
        _check_free(path)
    for name in _SUBPACKAGES:
        _check_free(out / f"{name}.py")  # Our package would hide a module of the same name.

    changed = [path for path in wanted if path not in ours or path.read_bytes() != wanted[path]]
    for path in changed:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(wanted[path])
    stale = ours - wanted.keys()
    for path in stale:
        _remove(path, out)
    return FileCounts(len(changed), len(wanted) - len(changed), len(stale))


def _is_generated(path: Path) -> bool:
    return path.is_file() and not path.is_symlink() and path.read_bytes().startswith(MARK.encode())


def _check_free(path: Path) -> None:
    obstacle = next(place for place in (path, *path.parents) if os.path.lexists(place))
    if obstacle != path and obstacle.is_dir():
        return
    raise InputError(
        f"{obstacle} is in the way and was not generated, so nothing was written. "
        "Move it, or choose another --out folder."
    )


def _remove(module: Path, out: Path) -> None:
    """Leave no folder behind that holds only bytecode: Python would import it as a package."""
    cache = module.parent / "__pycache__"
    for path in (module, *cache.glob(f"{module.stem}.*.pyc")):
        path.unlink()
    for folder in (cache, *module.parents):
        if folder == out:
            break
        if folder.is_dir() and not any(folder.iterdir()):
            folder.rmdir()
