"""Reading a set of lexicons: finding the files, checking them and resolving their refs."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from atcontract.codegen.read.document import LexiconFault, Node, check_document, schemas_in
from atcontract.lexicons import PIN_FOLDER as PIN_FOLDER
from atcontract.protocol.errors import InputError

Lexicons = dict[str, Node]
"""Documents by NSID, sorted. Keys and arrays are sorted too, and each ref reads `nsid#name`."""

PIN_NAMESPACE = "com.atproto."
_REF_TARGETS = ("boolean", "integer", "string", "bytes", "cid-link", "blob", "array")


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
    for file, content in files:
        raw = _parse_lexicon(file, content)
        if raw is None:
            continue
        document = check_document(raw, file)
        nsid = document["id"]
        if lexicons.setdefault(nsid, document) != document:
            raise InputError(f"{file}: $.id: {homes[nsid]} defines {nsid} differently. Remove one.")
        homes[nsid] = file
    if not lexicons:
        raise InputError(f'{origin} holds no lexicon (a .json file with "lexicon", "id", "defs").')
    for nsid, document in lexicons.items():
        for path, schema in schemas_in(document):
            for ref in _own_refs(schema):
                if problem := _ref_problem(ref, schema["type"], lexicons, borrow):
                    raise InputError(LexiconFault(homes[nsid], path, problem))
    return dict(sorted(lexicons.items()))


def resolve(lexicons: Lexicons, ref: str) -> Node:
    """The definition that `nsid#name` names, in `lexicons` or else in the pin."""
    nsid, _, name = ref.partition("#")
    definition: Node = (lexicons.get(nsid) or read_pin()[nsid])["defs"][name or "main"]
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


def refs_in(node: Node) -> list[str]:
    """Every ref and union member in a document, or in any part of one."""
    return [ref for _, schema in schemas_in(node) for ref in _own_refs(schema)]


def _own_refs(schema: Node) -> list[str]:
    return [schema["ref"]] if "ref" in schema else schema.get("refs", [])


def main_type(document: Node) -> str | None:
    kind: str | None = document["defs"].get("main", {}).get("type")
    return kind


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


def _parse_lexicon(file: str, content: bytes) -> Node | None:
    repeated: list[str] = []

    def note_repeats(pairs: list[tuple[str, Any]]) -> Node:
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


def _ref_problem(ref: str, holder: str, lexicons: Lexicons, borrow: bool) -> str | None:
    nsid, _, name = ref.partition("#")
    document = lexicons.get(nsid) or (read_pin().get(nsid) if borrow else None)
    if document is None:
        return f"{ref} dangles: no lexicon {nsid} is in the set. Add its file."
    if name not in document["defs"]:
        return f'{ref} dangles: {nsid} has no definition "{name}"'
    kind = document["defs"][name]["type"]
    if kind in ("object", "record") or (holder == "ref" and kind in _REF_TARGETS):
        return None
    return f"{ref} has type {kind}, which a {holder} cannot name"
