"""Writing the pin: the `com.atproto` lexicons of one source, and a manifest."""

import copy
import hashlib
import json
import shutil
import tempfile
from pathlib import Path

from atcontract.codegen.read.document import Node, schemas_in
from atcontract.codegen.read.lexicons import PIN_NAMESPACE, Lexicons, parse_lexicons
from atcontract.codegen.read.prose import without_prose
from atcontract.codegen.read.sources import PACKAGE, Source
from atcontract.lexicons import MANIFEST, PinManifest
from atcontract.protocol.errors import InputError

_SCHEMA_FOLDER = PIN_NAMESPACE.partition(".")[0]


def pinned_part(source: Source) -> Source:
    """What the pin keeps of a source. It must stand alone: no ref may lead out of it."""
    kept = {
        nsid: without_prose(document)
        for nsid, document in source.lexicons.items()
        if nsid.startswith(PIN_NAMESPACE)
    }
    if not kept:
        raise InputError(f"{source.label} holds no {PIN_NAMESPACE}* lexicon, so none is pinned.")
    return source._replace(
        lexicons=parse_lexicons(_files(kept).items(), source.label, borrow=False)
    )


def write_pin(source: Source, folder: Path) -> None:
    """Replace the schemas and the manifest in `folder`: all of them, or on failure none."""
    try:
        with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".pin-") as scratch:
            staged, retired = Path(scratch, "new"), Path(scratch, "old")
            shutil.copytree(folder, staged, ignore=shutil.ignore_patterns(_SCHEMA_FOLDER))
            files = _files(source.lexicons) | {MANIFEST: _encode(_manifest(source))}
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


def _manifest(source: Source) -> Node:
    return PinManifest(
        source=PACKAGE if source.version else "folder",
        version=source.version,
        integrity=source.integrity,
        schemas=len(source.lexicons),
        digest=digest(source.lexicons),
    ).model_dump(exclude_none=True)


def _files(lexicons: Lexicons) -> dict[str, bytes]:
    return {
        f"{nsid.replace('.', '/')}.json": _encode(_as_published(document))
        for nsid, document in lexicons.items()
    }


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
