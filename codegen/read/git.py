"""A git revision, read as if it were checked out."""

import errno
import io
import os
from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from atcontract.codegen.read.files import Disk
from atcontract.programs import run_program
from atcontract.protocol.errors import InputError

_MAX_LINKS = 40
_TREE, _LINK, _SUBMODULE = "040000", "120000", "160000"


class _GitEntry(NamedTuple):
    mode: str
    object_id: str
    repository: str


def is_revision(name: str, folder: Path) -> bool:
    """Whether the repository that holds `folder` has a commit of this name."""
    command = ["git", "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}"]
    try:
        return bool(run_program(command, f"find {name}", folder=folder))
    except InputError:
        return False


class Revision(Disk):
    """Links are followed within the revision, into its submodules, and out of the repository."""

    def __init__(self, revision: str, folder: Path) -> None:
        self.revision = revision
        self._purpose = f"read {folder} at revision {revision}"
        self._entries: dict[str, _GitEntry] = {}
        self._names: dict[str, list[str]] = defaultdict(list)
        # The folder may have left the work tree since, so git runs in what remains of its path.
        target = folder.absolute()
        homes = [path for path in (target, *target.parents) if path.is_dir()]
        home = next((path for path in homes if (path / ".git").exists()), homes[0])
        root = self._git(str(home), "rev-parse", "--show-toplevel").rstrip(b"\n")
        self._root = os.path.realpath(os.fsdecode(root))
        self._load(self._root, revision)

    def real(self, path: str) -> str:
        steps, real, links = list(Path(path).absolute().parts), "", 0
        while steps and links < _MAX_LINKS:
            real = os.path.normpath(os.path.join(real, steps.pop(0)))
            entry = self._entries.get(real)
            if not self._holds(real):
                real = super().real(real)
            elif entry and entry.mode == _LINK:
                steps[:0] = Path(os.fsdecode(self.read([real])[0])).parts
                real, links = os.path.dirname(real), links + 1
            # A submodule that is not checked out is an empty folder here too.
            elif entry and entry.mode == _SUBMODULE and os.path.exists(f"{real}/.git"):
                self._load(real, entry.object_id)
        return real

    def names(self, real: str) -> list[str] | None:
        return self._names.get(real) if self._holds(real) else super().names(real)

    def read(self, reals: Sequence[str]) -> list[bytes]:
        contents = []
        for repository, group in groupby(reals, key=self._repository_of):
            if repository is None:
                contents += super().read(list(group))
                continue
            ids = [self._entries[real].object_id for real in group]
            stream = io.BytesIO(self._git(repository, "cat-file", "--batch", stdin="\n".join(ids)))
            for object_id in ids:
                size = stream.readline().split()[-1]
                if not size.isdigit():
                    raise InputError(f"git could not {self._purpose}: {object_id} is missing.")
                contents.append(stream.read(int(size) + 1)[:-1])
        return contents

    def _holds(self, real: str) -> bool:
        return (real + os.sep).startswith(self._root + os.sep)

    def _repository_of(self, real: str) -> str | None:
        if self._holds(real) and real not in self._entries:
            raise FileNotFoundError(errno.ENOENT, "a link leads there", f"{self.revision}:{real}")
        return self._entries[real].repository if real in self._entries else None

    def _load(self, repository: str, revision: str) -> None:
        self._entries[repository] = _GitEntry(_TREE, revision, repository)
        listing = self._git(repository, "ls-tree", "-r", "-t", "-z", revision)
        for line in os.fsdecode(listing).split("\0")[:-1]:
            about, _, name = line.partition("\t")
            mode, _, object_id = about.split()
            path = os.path.join(repository, name.replace("/", os.sep))
            self._entries[path] = _GitEntry(mode, object_id, repository)
            self._names[os.path.dirname(path)].append(os.path.basename(path))

    def _git(self, folder: str, *arguments: str, stdin: str = "") -> bytes:
        return run_program(["git", *arguments], self._purpose, folder=Path(folder), stdin=stdin)
