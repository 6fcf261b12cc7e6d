"""Finding the files of a lexicon folder, and the lines in them."""

import json
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path, PurePosixPath

from atcontract.protocol.errors import InputError

LOCK_FILE = "lexicons.lock"

JsonPath = tuple[str | int, ...]

_TOKEN = re.compile(r'("(?:[^"\\]|\\.)*+")\s*(:)?|[][{},\n]')


@dataclass(frozen=True)
class LexiconFile:
    """A file that may hold a lexicon. `path` is where it lies, or lay at `revision`."""

    path: str
    content: bytes
    revision: str | None = None

    def __str__(self) -> str:
        return f"{self.revision}:{self.path}" if self.revision else self.path

    def line_of(self, path: JsonPath) -> int:
        """The line of the key at `path`, or of the nearest key above it that the file has."""
        found = (self._lines.get(path[:end]) for end in range(len(path), 0, -1))
        return next(filter(None, found), 1)

    @cached_property
    def _lines(self) -> dict[JsonPath, int]:
        lines: dict[JsonPath, int] = {}
        path: list[str | int] = []
        line = 1
        for token in _TOKEN.finditer(self.content.decode(json.detect_encoding(self.content))):
            if token[2]:
                path[-1] = json.loads(token[1])
                lines[tuple(path)] = line
            elif token[0] in "[{":
                path.append(0)
            elif token[0] in "]}":
                path.pop()
            elif token[0] == "," and isinstance(path[-1], int):
                path[-1] += 1
            line += token[0].count("\n")
        return lines


class Disk:
    """The file system as it is now. A git revision stands in for it."""

    revision: str | None = None

    def real(self, path: str) -> str:
        return os.path.realpath(path)

    def names(self, real: str) -> list[str] | None:
        """What a folder holds, or None for anything else."""
        return os.listdir(real) if os.path.isdir(real) else None

    def read(self, reals: Sequence[str]) -> list[bytes]:
        return [Path(real).read_bytes() for real in reals]


def find_files(folder: Path, disk: Disk, exclude: Sequence[str] = ()) -> list[LexiconFile]:
    """The JSON files and lock files at any depth. Links are followed, each target once."""
    found: dict[str, str] = {}
    pending, visited = [("", disk.real(str(folder)))], set()
    try:
        while pending:
            inside, real = pending.pop()
            shown = (folder / inside).as_posix()
            if real in visited or (inside and matches(exclude, inside, shown)):
                continue
            visited.add(real)
            if (names := disk.names(real)) is not None:
                pending += [
                    (f"{inside}/{name}".lstrip("/"), disk.real(os.path.join(real, name)))
                    for name in sorted(names, reverse=True)
                    if not name.startswith(".") and name != "node_modules"
                ]
            elif inside.lower().endswith((".json", LOCK_FILE)):
                found[shown] = real
        contents = disk.read(list(found.values()))
    except OSError as problem:
        raise InputError(f"{problem.filename} cannot be read: {problem.strerror}") from None
    return [LexiconFile(*each, disk.revision) for each in zip(found, contents, strict=True)]


def matches(patterns: Sequence[str], *names: str) -> bool:
    """Whether a glob pattern of `--exclude` names one of a file's paths, or its NSID."""
    globs = (str(PurePosixPath(pattern.replace("\\", "/"))) for pattern in patterns)
    return any(fnmatchcase(name, glob) for glob in globs for name in names)
