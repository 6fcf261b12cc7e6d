"""Reading folders of lexicons, and following their refs."""

import json
from collections.abc import Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

from atcontract.codegen.read.document import Node, refs_of, schemas_in
from atcontract.codegen.read.files import Disk, JsonPath, find_files
from atcontract.codegen.read.parsing import Lexicons as Lexicons
from atcontract.codegen.read.parsing import LexiconSet, parse_files
from atcontract.codegen.read.size import MAX_PARTS, TOO_LARGE, RequiredSize
from atcontract.lexicons import DEPENDENCIES
from atcontract.lexicons import PIN_FOLDER as PIN_FOLDER
from atcontract.protocol.errors import InputError

PIN_NAMESPACE = "com.atproto."
DEPENDENCY_NAMESPACES = ("app.bsky.", "chat.bsky.", "tools.ozone.")
MAKERS_NAMESPACES = (PIN_NAMESPACE, *DEPENDENCY_NAMESPACES)
# What a ref may name besides an object or a record. A union may name only those two.
_REF_TARGETS = ("boolean", "integer", "string", "bytes", "cid-link", "blob", "array")


def read_lexicons(folder: Path) -> Lexicons:
    """The lexicons that `folder` holds, at any depth. An error lists all of their faults."""
    return require_valid(read_folders([folder])).lexicons


def read_folders(folders: Sequence[Path], exclude: Sequence[str] = ()) -> LexiconSet:
    """Several folders as one set, which may have faults: see `require_valid`."""
    files = []
    for folder in (Path(each).expanduser() for each in folders):
        if not folder.is_dir():
            raise InputError(f"{folder} is not a folder. Name one that holds lexicon JSON files.")
        files += find_files(folder, Disk(), exclude)
    return parse_files(files, ", ".join(map(str, folders)), exclude)


def require_valid(found: LexiconSet) -> LexiconSet:
    """Raise an error with every fault, unless each lexicon is sound and each ref resolves."""
    check_refs(found)
    for nsid, path, ref in outside_refs(found):
        problem = (
            f"{ref} dangles: no lexicon {ref.partition('#')[0]} is in the set. "
            "Add its folder with --lexicons, or fetch it with `atcontract resolve`."
        )
        found.add_fault(nsid, found.files[nsid], path, problem)
    faults = sorted(found.faults, key=lambda fault: (fault.file, fault.line))
    if len(faults) > 1:
        heading = f"{len(faults)} faults. Fix them, or leave their files out with --exclude."
        raise InputError("\n".join((heading, *map(str, faults))))
    if faults:
        raise InputError(faults[0])
    if not found.lexicons:
        raise InputError(
            f'{found.label} holds no lexicon (a .json file with "lexicon", "id", "defs").'
        )
    return found


def read_to_publish(folders: Sequence[Path]) -> list[Any]:
    """The folders' lexicons as they are written. Their refs need not resolve."""
    if not folders:
        return []
    found = read_folders(folders)
    if found.faults:
        raise InputError("\n".join(["cannot publish the lexicons:", *map(str, found.faults)]))
    if not found.lexicons:
        raise InputError(f"{found.label} holds no lexicon to publish")
    return [json.loads(found.files[nsid].content) for nsid in found.lexicons]


@cache
def read_pin() -> Lexicons:
    """The pinned `com.atproto` lexicons. Callers share the result, and must not change it."""
    return read_folders([PIN_FOLDER], exclude=[DEPENDENCIES]).lexicons


@cache
def read_dependencies() -> Lexicons:
    """The other lexicons of the pinned release. They are there only for refs to name."""
    lexicons: Lexicons = json.loads((PIN_FOLDER / DEPENDENCIES).read_bytes())
    return lexicons


def _shipped(nsid: str) -> Node | None:
    if nsid.startswith(PIN_NAMESPACE):
        return read_pin().get(nsid)
    return read_dependencies().get(nsid) if nsid.startswith(DEPENDENCY_NAMESPACES) else None


def find(lexicons: Lexicons, ref: str) -> Node | None:
    """The definition that `nsid#name` names, in `lexicons` or else in the pinned release."""
    nsid, _, name = ref.partition("#")
    held: Node | None = lexicons[nsid]["defs"].get(name or "main") if nsid in lexicons else None
    return held or (_shipped(nsid) or {"defs": {}})["defs"].get(name or "main")


def resolve(lexicons: Lexicons, ref: str) -> Node:
    """The same in a valid set, where each ref has its definition."""
    definition = find(lexicons, ref)
    assert definition, ref
    return definition


def borrowed(lexicons: Lexicons) -> Lexicons:
    """The documents of the pinned release that `lexicons` reach through refs and do not hold.

    One of those may need a definition that an older copy in `lexicons` lacks. The result then has
    that copy too, with the definition added.
    """
    found: Lexicons = {}
    pending = [ref for document in lexicons.values() for ref in refs_in(document)]
    while pending:
        nsid, _, name = pending.pop().partition("#")
        held = found.get(nsid) or lexicons.get(nsid)
        if (held and name in held["defs"]) or not (shipped := _shipped(nsid)):
            continue
        if not held:
            found[nsid] = shipped
            pending += refs_in(shipped)
        elif added := shipped["defs"].get(name):
            found[nsid] = held | {"defs": held["defs"] | {name: added}}
            pending += refs_in(added)
    return dict(sorted(found.items()))


def refs_in(node: Node) -> list[str]:
    """Every ref and union member in a document, or in any part of one."""
    return [ref for _, schema in schemas_in(node) for ref in refs_of(schema)]


def main_type(document: Node) -> str | None:
    kind: str | None = document["defs"].get("main", {}).get("type")
    return kind


def outside_refs(found: LexiconSet) -> Iterator[tuple[str, JsonPath, str]]:
    """Each ref to a lexicon that is nowhere to be had, with the NSID and path where it stands."""
    for nsid, document in found.lexicons.items():
        for path, schema in schemas_in(document):
            for ref in refs_of(schema):
                target = ref.partition("#")[0]
                if not (target in found.lexicons or target in found.left_out or _shipped(target)):
                    yield nsid, path, ref


def check_refs(found: LexiconSet) -> set[str]:
    """Add the faults of refs into lexicons that are at hand. Returns the refs that are at fault."""
    faulty = set()
    size = RequiredSize(partial(find, found.lexicons))
    for nsid, document in found.lexicons.items():
        too_large = False
        for path, schema in schemas_in(document):
            if not too_large and (too_large := size.of(schema) > MAX_PARTS):
                found.add_fault(nsid, found.files[nsid], path, TOO_LARGE)
            for ref in refs_of(schema):
                if problem := _ref_problem(found, ref, schema["type"]):
                    found.add_fault(nsid, found.files[nsid], path, problem)
                    faulty.add(ref)
    return faulty


def _ref_problem(found: LexiconSet, ref: str, holder: str) -> str | None:
    nsid, _, name = ref.partition("#")
    document = found.lexicons.get(nsid) or _shipped(nsid)
    if document is None or {(), ("defs", name)} & set(found.left_out.get(nsid, ())):
        return None
    if name not in document["defs"]:
        return f'{ref} dangles: {nsid} has no definition "{name}"'
    kind = document["defs"][name]["type"]
    # A named ref, union or unknown is a fault where it is defined, and is reported once, there.
    if kind in ("object", "record", "ref", "union", "unknown"):
        return None
    if holder == "ref" and kind in _REF_TARGETS:
        return None
    return f"{ref} has type {kind}, which a {holder} cannot name"
