"""Reading a set of lexicons: finding the files, checking them and resolving their refs."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.resources import files as package_files
from pathlib import Path
from typing import Any

from atcontract.codegen.read.grammar import Link, check_document
from atcontract.protocol.errors import InputError

Lexicons = dict[str, dict[str, Any]]
"""Documents by NSID, sorted. Keys and arrays are sorted too, and each ref reads `nsid#name`."""

PIN_FOLDER = Path(str(package_files("atcontract.lexicons")))
PIN_NAMESPACE = "com.atproto."


def read_lexicons(folder: Path, *, borrow: bool = True) -> Lexicons:
    """The lexicons that `folder` itself holds, at any depth.

    With `borrow`, they may refer to pinned `com.atproto` schemas that the folder lacks:
    `resolve` finds those, and `borrowed` lists them.
    """
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Name one that holds lexicon JSON files.")
    return parse_lexicons(_files(folder), str(folder), borrow=borrow)


@cache
def read_pin() -> Lexicons:
    """The pinned `com.atproto` lexicons. Callers share the result, and must not change it."""
    return read_lexicons(PIN_FOLDER, borrow=False)


def parse_lexicons(files: Iterable[tuple[str, bytes]], origin: str, *, borrow: bool) -> Lexicons:
    """The lexicons among named JSON files. Files that are other JSON are passed over."""
    lexicons: Lexicons = {}
    homes: dict[str, str] = {}
    links: list[Link] = []
    for file, content in files:
        raw = _parse_lexicon(file, content)
        if raw is None:
            continue
        document, found = check_document(raw, file)
        nsid = document["id"]
        if lexicons.setdefault(nsid, document) != document:
            raise InputError(f"{file}: $.id: {homes[nsid]} defines {nsid} differently. Remove one.")
        homes[nsid] = file
        links += found
    if not lexicons:
        raise InputError(f'{origin} holds no lexicon (a .json file with "lexicon", "id", "defs").')
    for link in links:
        _check_link(link, lexicons, borrow)
    return dict(sorted(lexicons.items()))


def resolve(lexicons: Lexicons, ref: str) -> dict[str, Any]:
    """The definition that `nsid#name` names, in `lexicons` or else in the pin."""
    nsid, _, name = ref.partition("#")
    definition: dict[str, Any] = (lexicons.get(nsid) or read_pin()[nsid])["defs"][name or "main"]
    return definition


def borrowed(lexicons: Lexicons) -> Lexicons:
    """The pinned documents that `lexicons` reach through refs and do not hold themselves."""
    found: Lexicons = {}
    pending = list(lexicons.values())
    while pending:
        for ref in refs_in(pending.pop()):
            nsid = ref.partition("#")[0]
            if nsid not in lexicons and nsid not in found:
                found[nsid] = read_pin()[nsid]
                pending.append(found[nsid])
    return dict(sorted(found.items()))


def refs_in(node: dict[str, Any]) -> Iterator[str]:
    """Every ref and union member in a document, or in any part of one."""
    if node.get("type") == "ref":
        yield node["ref"]
    elif node.get("type") == "union":
        yield from node["refs"]
    else:
        for child in node.values():
            if isinstance(child, dict):
                yield from refs_in(child)


def is_searched(relative: Path) -> bool:
    """Whether a file below a lexicon folder is read."""
    return relative.suffix.lower() == ".json" and not any(map(_is_clutter, relative.parts))


def _is_clutter(name: str) -> bool:
    return name.startswith(".") or name == "node_modules"


def _files(folder: Path) -> Iterator[tuple[str, bytes]]:
    pending, visited = [folder], set()
    try:
        while pending:
            path = pending.pop()
            if not path.is_dir():
                if is_searched(Path(path.name)):
                    yield str(path), path.read_bytes()
            elif (real := path.resolve()) not in visited:  # links may lead in a circle
                visited.add(real)
                entries = (entry for entry in path.iterdir() if not _is_clutter(entry.name))
                pending += sorted(entries, reverse=True)
    except OSError as problem:
        raise InputError(f"{problem.filename} cannot be read: {problem.strerror}") from None


def _parse_lexicon(file: str, content: bytes) -> dict[str, Any] | None:
    repeated: list[str] = []

    def note_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        result = dict(pairs)
        if len(result) < len(pairs):
            repeated.append(Counter(key for key, _ in pairs).most_common(1)[0][0])
        return result

    try:
        raw = json.loads(content, object_pairs_hook=note_repeats)
    except (ValueError, RecursionError) as problem:
        # It may be a damaged lexicon, and passing over that would look like its removal.
        raise InputError(f"{file} is not valid JSON: {problem}") from None
    if isinstance(raw, list) and any(map(_is_lexicon, raw)):
        raise InputError(f"{file}: $: this is an array of lexicons. Give each a file of its own.")
    if not _is_lexicon(raw):
        return None
    if repeated:
        raise InputError(f"{file}: the key {json.dumps(repeated[0])} appears twice in one object")
    return dict(raw)


def _is_lexicon(raw: Any) -> bool:
    """Part of the outline is enough, so that a lexicon with a gap is reported, not lost."""
    return isinstance(raw, dict) and (
        raw.get("lexicon") == 1 or len(raw.keys() & {"lexicon", "id", "defs"}) > 1
    )


def _check_link(link: Link, lexicons: Lexicons, borrow: bool) -> None:
    nsid, _, name = link.ref.partition("#")
    document = lexicons.get(nsid)
    if document is None and borrow and nsid.startswith(PIN_NAMESPACE):
        document = read_pin().get(nsid)
    if document is None:
        link.place.fail(f"{link.ref} dangles: no lexicon {nsid} is in the set. Add its file.")
    if name not in document["defs"]:
        link.place.fail(f'{link.ref} dangles: {nsid} has no definition "{name}"')
    kind = document["defs"][name]["type"]
    if kind not in link.targets:
        link.place.fail(f"{link.ref} has type {kind}; expected {' or '.join(link.targets)}")
