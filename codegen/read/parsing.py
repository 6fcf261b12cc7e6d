"""From files to a set of lexicons, with every fault that a file has on its own."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from atcontract.codegen.read.document import Node, check_document
from atcontract.codegen.read.files import LOCK_FILE, JsonPath, LexiconFile, matches
from atcontract.codegen.read.lock import LockedRecord, read_lock
from atcontract.protocol.text import printable, shorten

Lexicons = dict[str, Node]
"""Documents by NSID, sorted. Keys and arrays are sorted too, and each ref reads `nsid#name`."""

_ID = re.compile(rb'"id"\s*:\s*"([\w.-]+)"')


@dataclass(frozen=True)
class LexiconFault:
    """A place where a file breaks the Lexicon specification. `path` reads `$.defs.main`."""

    lexicon: str
    file: str
    line: int
    path: str
    problem: str

    def __str__(self) -> str:
        return printable(f"{self.file}:{self.line}: {self.path}: {self.problem}")


@dataclass
class LexiconSet:
    """The lexicons of one source. Parts with a fault are left out of them."""

    label: str
    lexicons: Lexicons = field(default_factory=dict)
    files: dict[str, LexiconFile] = field(default_factory=dict)
    faults: list[LexiconFault] = field(default_factory=list)
    left_out: dict[str, list[JsonPath]] = field(default_factory=dict)
    """By NSID. The empty path stands for a whole lexicon."""
    locked: dict[str, LockedRecord] = field(default_factory=dict)
    """Other people's lexicons, which `atcontract resolve` saved."""
    version: str | None = None
    integrity: str | None = None
    """Of the npm package, if that is the source."""

    def add_fault(self, nsid: str, file: LexiconFile, path: JsonPath, problem: str) -> None:
        steps = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)
        fault = LexiconFault(
            nsid, str(file), file.line_of(path), f"${shorten(steps, 300)}", problem
        )
        self.faults.append(fault)


def parse_files(
    files: Iterable[LexiconFile], label: str, exclude: Sequence[str] = ()
) -> LexiconSet:
    """Files that are other JSON are passed over. Refs are not followed yet."""
    found, others = LexiconSet(label), []
    for file in files:
        if file.path.endswith(LOCK_FILE):
            found.locked |= read_lock(file).lexicons
        else:
            others.append(file)
    for file in others:
        _add(found, file, exclude)
    found.lexicons = dict(sorted(found.lexicons.items()))
    return found


def _add(found: LexiconSet, file: LexiconFile, exclude: Sequence[str]) -> None:
    try:
        raw, repeated = _load(file.content)
    except (ValueError, RecursionError) as problem:
        # It may be a damaged lexicon, and passing over that would look like its removal.
        nsid = named[1].decode() if (named := _ID.search(file.content)) else ""
        if not matches(exclude, nsid):
            line, reason = getattr(problem, "lineno", 1), getattr(problem, "msg", problem)
            found.faults.append(
                LexiconFault(nsid, str(file), line, "$", f"not valid JSON: {reason}")
            )
            found.left_out.setdefault(nsid, []).append(())
        return
    if isinstance(raw, list) and any(map(_is_lexicon, raw)):
        found.add_fault("", file, (), "this is an array of lexicons. Give each a file of its own.")
    if not _is_lexicon(raw) or matches(exclude, nsid := str(raw.get("id", ""))):
        return

    problems: list[tuple[JsonPath, str]] = [
        ((), f"the key {shorten(json.dumps(key), 80)} appears twice in one object")
        for key in repeated
    ]
    if nsid in found.locked and not found.locked[nsid].is_of(raw):
        problems.append(((), f"it is not the record in {LOCK_FILE}. Run `atcontract resolve`."))
    document, faults, left_out = check_document(raw)
    if document and found.lexicons.setdefault(nsid, document) != document:
        twice = f"{found.files[nsid]} defines {nsid} differently. Remove or exclude one."
        problems.append((("id",), twice))
        left_out.append(())
    elif document:
        found.files.setdefault(nsid, file)
    for path, message in (*problems, *faults):
        found.add_fault(nsid, file, path, message)
    if left_out:
        found.left_out.setdefault(nsid, []).extend(left_out)


def _load(content: bytes) -> tuple[Any, list[str]]:
    """Parsed JSON, and the keys that an object in it repeats."""
    repeated: list[str] = []

    def note_repeats(pairs: list[tuple[str, Any]]) -> Node:
        result = dict(pairs)
        if len(result) < len(pairs):
            repeated.extend(key for key, n in Counter(key for key, _ in pairs).items() if n > 1)
        return result

    def number(text: str) -> int | float:
        """As in the data model, `30.0` is an integer."""
        return int(value) if (value := float(text)).is_integer() else value

    return json.loads(content, object_pairs_hook=note_repeats, parse_float=number), repeated


def _is_lexicon(raw: Any) -> bool:
    """Part of the outline is enough, so that a lexicon with a gap is reported, not lost."""
    return isinstance(raw, dict) and (
        raw.get("lexicon") == 1 or len(raw.keys() & {"lexicon", "id", "defs"}) > 1
    )
