"""Compiling a folder of lexicons into a Python package."""

import keyword
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from atcontract.codegen.compile.renderer import Renderer
from atcontract.codegen.read.lexicons import Lexicons, read_folders, require_valid
from atcontract.protocol.errors import InputError

try:
    from atcontract.codegen.compile.contracts import render_contracts
    from atcontract.codegen.compile.models import OWN_MODULE, render_models
except ModuleNotFoundError as missing:
    raise InputError(
        f"Compiling lexicons needs {missing.name}, from the `generate` extra. "
        'In your clone of atcontract, run: pip install ".[generate]"'
    ) from None

MARK = "# Written by `atcontract generate`. Edits are lost when it runs again."
"""The first line of every generated file. No other file is ever replaced or removed."""

_SUBPACKAGES = ("models", "contracts")
_MODELS_OF = re.compile(r'^"""Models of (\S+)\."""\r?$', re.MULTILINE)


class FileCounts(NamedTuple):
    """What one run of `generate` did to the files of its package."""

    written: int
    unchanged: int
    removed: int


def generate(
    lexicons: Path | Sequence[Path],
    out: Path,
    package: str | None = None,
    exclude: Sequence[str] = (),
    *,
    processes: int = 1,
) -> FileCounts:
    """Bring `out` up to date. Everything is rendered and checked before any file is touched."""
    package = package or Path(os.path.abspath(out)).name
    _check_importable(package)
    folders = [lexicons] if isinstance(lexicons, Path) else lexicons
    found = require_valid(read_folders(folders, exclude))
    renderer = Renderer(out / "__pycache__" / "atcontract.json", processes)
    files = {out / path: text for path, text in render(found.lexicons, package, renderer).items()}
    try:
        counts = _write(out, files)
    except OSError as error:
        raise InputError(f"Cannot write {error.filename or out}: {error.strerror}.") from error
    renderer.save()
    return counts


def render(lexicons: Lexicons, package: str, renderer: Renderer | None = None) -> dict[str, str]:
    """Every file of the package, by its path inside it."""
    renderer = renderer or Renderer()
    contracts = render_contracts(lexicons, package, renderer)
    modules = render_models(lexicons, package, renderer) | contracts
    folders = {folder.as_posix() for path in modules for folder in Path(path).parents}
    files = {Path(folder, "__init__.py").as_posix(): "" for folder in folders}
    for path, text in modules.items():
        # Beside `a.b.c.d`, the module of `a.b.c` becomes a package, and keeps its name.
        stem = path.removesuffix(".py")
        files[f"{stem}/__init__.py" if stem in folders else path] = text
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
    plain = {p: p.read_bytes() for p in present if p.is_file() and not p.is_symlink()}
    ours = {path: content for path, content in plain.items() if content.startswith(MARK.encode())}
    # A package's own `__init__.py` serves as well as our empty one.
    wanted = {
        path: text.encode()
        for path, text in files.items()
        if path in ours or text != f"{MARK}\n" or not path.is_file()
    }
    for path in sorted(wanted.keys() - ours.keys()):
        _check_free(path)
    for name in _SUBPACKAGES:
        _check_free(out / f"{name}.py")  # Our package would hide a module of the same name.

    changed = [path for path in wanted if ours.get(path) != wanted[path]]
    _check_unmoved(ours, wanted)
    for path in changed:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(wanted[path])
    stale = ours.keys() - wanted.keys()
    for path in stale:
        _remove(path, out)
    return FileCounts(len(changed), len(wanted) - len(changed), len(stale))


def _check_unmoved(ours: dict[Path, bytes], wanted: dict[Path, bytes]) -> None:
    """NSIDs that differ only in case or hyphens compete for a module, and a new one may win."""

    def homes(texts: dict[Path, bytes]) -> dict[str, Path]:
        found = (
            (_MODELS_OF.search(text.decode(errors="replace")), path) for path, text in texts.items()
        )
        return {
            m[1]: p.parent if p.stem in (OWN_MODULE, "__init__") else p.with_suffix("")
            for m, p in found
            if m
        }

    after = homes(wanted)
    owners = {module: nsid for nsid, module in after.items()}
    for nsid, module in homes(ours).items():
        if nsid in after and owners.get(module, nsid) != nsid:
            raise InputError(
                f"{owners[module]} would take {module}, the module of {nsid}, so nothing was "
                "written. Exclude one of them, or delete that module to let it move."
            )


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
