"""Installs Node and locked npm packages into the user's cache, once."""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from atcontract.local.background import Background
from atcontract.protocol.errors import InputError

NODE_MAJOR = 24
_MANIFESTS = ("package.json", "package-lock.json")


def cache() -> Path:
    return user_cache_path("atcontract", ensure_exists=True)


def installed(name: str, label: str, install: Callable[[Path], None]) -> Path:
    """The cache folder `name`, filled by `install` unless that has already run to its end."""
    try:
        folder = cache() / name
        complete = folder / ".complete"
        with FileLock(cache() / f"{name}.lock"):
            if not complete.exists():
                print(f"Installing {label} into {folder} (first use only)", file=sys.stderr)
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir(exist_ok=True)
                install(folder)
                complete.touch()
    except OSError as problem:
        raise InputError(f"Cannot install {label}: {problem}") from None
    return folder


def digest(lockfile: Path) -> str:
    return hashlib.sha256(lockfile.read_bytes()).hexdigest()[:12]


def node() -> Path:
    """The Node executable."""
    if os.name == "nt":
        raise InputError("The local server runs on Linux and macOS. On Windows, use it from WSL.")
    return from_conda_forge(f"node-{NODE_MAJOR}", f"nodejs {NODE_MAJOR}.*") / "bin" / "node"


def from_conda_forge(name: str, spec: str) -> Path:
    return installed(name, spec, lambda folder: _install_conda(spec, folder))


def _install_conda(spec: str, folder: Path) -> None:
    try:
        import rattler
    except ImportError:
        raise InputError(
            'The local server needs the `local` extra. In your clone: pip install ".[local]"'
        ) from None

    async def install() -> None:
        records = await rattler.solve(
            ["conda-forge"],
            [spec],
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, folder, show_progress=False)

    with Background() as background:
        try:
            background.run(install())
        except Exception as problem:  # rattler's errors share no narrower base
            raise InputError(f"Cannot install {spec} from conda-forge: {problem}") from None


def packages(source: Path) -> Path:
    """A folder whose node_modules holds what the lockfile in `source` names."""
    tools = node().parent

    def install(folder: Path) -> None:
        # npm outlives a parent that is killed, so each attempt works in a folder of its own.
        attempt = Path(tempfile.mkdtemp(dir=folder))
        for name in _MANIFESTS:
            shutil.copy(source / name, attempt)
        npm = subprocess.run(
            [tools / "npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund"],
            cwd=attempt,
            env=os.environ | {"PATH": os.pathsep.join([str(tools), *os.get_exec_path()])},
            capture_output=True,
            text=True,
        )
        if npm.returncode:
            raise InputError(f"npm could not install the server:\n{npm.stderr[-2000:]}")
        (attempt / "node_modules").rename(folder / "node_modules")
        shutil.rmtree(attempt)

    return installed(f"npm-{digest(source / 'package-lock.json')}", "npm packages", install)
