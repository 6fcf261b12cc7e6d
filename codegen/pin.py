"""Writing the pin: a source's `com.atproto` lexicons, the makers' others, and a manifest."""

import copy
import hashlib
import json
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

from atcontract.codegen.read.document import Node, schemas_in
from atcontract.codegen.read.lexicons import (
    DEPENDENCY_NAMESPACES,
    PIN_NAMESPACE,
    Lexicons,
    read_dependencies,
    refs_in,
    require_valid,
)
from atcontract.codegen.read.parsing import LexiconSet
from atcontract.codegen.read.prose import without_prose
from atcontract.codegen.read.sources import PACKAGE
from atcontract.lexicons import DEPENDENCIES, MANIFEST, PinManifest
from atcontract.protocol.errors import InputError

_SCHEMA_FOLDER = PIN_NAMESPACE.partition(".")[0]


def pinned_part(source: LexiconSet) -> LexiconSet:
    """What the pin keeps of a source. It must stand alone: no ref may lead out of it."""
    kept = _within(source.lexicons, PIN_NAMESPACE)
    faults = [f for f in source.faults if f.lexicon.startswith(PIN_NAMESPACE) or not f.lexicon]
    if not kept and not faults:
        raise InputError(f"{source.label} holds no {PIN_NAMESPACE}* lexicon, so none is pinned.")
    part = require_valid(replace(source, lexicons=kept, faults=faults))
    for nsid, document in kept.items():
        for ref in _dangling(document, kept):
            raise InputError(f"{source.files[nsid]}: {ref} dangles: the pin would not hold it.")
    return part


def _within(lexicons: Lexicons, *namespaces: str) -> Lexicons:
    return {n: without_prose(lexicons[n]) for n in lexicons if n.startswith(namespaces)}


def _dangling(document: Node, lexicons: Lexicons) -> list[str]:
    targets = ((ref, *ref.split("#")) for ref in refs_in(document))
    return [ref for ref, n, name in targets if name not in lexicons.get(n, {}).get("defs", ())]


def _dependencies(source: LexiconSet, pinned: Lexicons) -> bytes:
    """The source's other lexicons, or else the present ones, as far as their refs resolve."""
    offered = _within(source.lexicons, *DEPENDENCY_NAMESPACES) or read_dependencies()
    faulty = {fault.lexicon for fault in source.faults}
    kept = {nsid: document for nsid, document in offered.items() if nsid not in faulty}
    known = kept | pinned
    while broken := [nsid for nsid, document in kept.items() if _dangling(document, known)]:
        for nsid in broken:
            del kept[nsid], known[nsid]
    # A line each, so that a diff of the file lists the lexicons that changed.
    lines = (f'"{n}":{json.dumps(each, separators=(",", ":"))}' for n, each in kept.items())
    return ("{\n" + ",\n".join(lines) + "\n}\n").encode()


def write_pin(source: LexiconSet, folder: Path) -> None:
    """Replace the schemas and the manifest in `folder`: all of them, or on failure none."""
    pinned = pinned_part(source)
    files = {
        f"{nsid.replace('.', '/')}.json": _encode(_as_published(document))
        for nsid, document in pinned.lexicons.items()
    }
    files[MANIFEST] = _encode(_manifest(pinned))
    files[DEPENDENCIES] = _dependencies(source, pinned.lexicons)
    try:
        with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".pin-") as scratch:
            staged, retired = Path(scratch, "new"), Path(scratch, "old")
            shutil.copytree(folder, staged, ignore=shutil.ignore_patterns(_SCHEMA_FOLDER))
            for name, content in files.items():
                (staged / name).parent.mkdir(parents=True, exist_ok=True)
                (staged / name).write_bytes(content)
            try:
                folder.rename(retired)
                staged.rename(folder)
            finally:
                if not folder.exists():
                    retired.rename(folder)
    except OSError as problem:
        raise InputError(f"{folder} could not be rewritten: {problem}") from None


def digest(lexicons: Lexicons) -> str:
    """A hash of what the lexicons mean, whatever their files' layout or line endings."""
    return f"sha256-{hashlib.sha256(json.dumps(lexicons, sort_keys=True).encode()).hexdigest()}"


def _manifest(source: LexiconSet) -> Node:
    manifest = PinManifest(
        source=PACKAGE if source.version else "folder",
        version=source.version,
        integrity=source.integrity,
        schemas=len(source.lexicons),
        digest=digest(source.lexicons),
    )
    return {name: value for name, value in vars(manifest).items() if value is not None}


def _as_published(document: Node) -> Node:
    """The usual look of a lexicon file: its outline first, and refs at their shortest."""
    nsid = document["id"]

    def shorten(ref: str) -> str:
        target, _, name = ref.partition("#")
        return target if name == "main" else f"#{name}" if target == nsid else ref

    document = copy.deepcopy(document)
    for _, schema in schemas_in(document):
        if "ref" in schema:
            schema["ref"] = shorten(schema["ref"])
        elif "refs" in schema:
            schema["refs"] = list(map(shorten, schema["refs"]))
    return {"lexicon": 1, "id": nsid} | document


def _encode(value: Node) -> bytes:
    return (json.dumps(value, indent=2, ensure_ascii=False) + "\n").encode()
