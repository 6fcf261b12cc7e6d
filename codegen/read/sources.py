"""Where lexicons come from: a folder, a git revision of one, or the makers' npm package."""

import json
import re
import tarfile
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from atcontract.codegen.read.files import LexiconFile, find_files
from atcontract.codegen.read.git import Revision, is_revision
from atcontract.codegen.read.lexicons import read_folders
from atcontract.codegen.read.parsing import LexiconSet, parse_files
from atcontract.programs import run_program
from atcontract.protocol.errors import InputError

PACKAGE = "@atproto/api"

_RELEASE = re.compile(rf"(?:{PACKAGE}@)?v?(latest|\d+\.\d+\.\d+(?:-[0-9A-Za-z.-]+)?)")
_REVISION = re.compile(r"([^-:][^:]*):(.*)")
# Half a version or revision. Taken for an empty folder, it would let every change pass.
_MEANT_OTHERWISE = re.compile(
    r"|HEAD.*|main|master|[0-9a-f]{7,64}|v?\d.*|[-@].*|.*(?:[~^]|\w\.\.).*"
)
_SCHEMA_MODULE = "package/dist/client/lexicons.js"
_SCHEMA_LITERAL = re.compile(r"^(?:export const |exports\.)schemaDict = (\{$.*?^\});", re.M | re.S)
_JS_TOKEN = re.compile(
    r"""(?P<string>'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")|(?P<key>[\w$]+)(?=:)|,(?=\s*[}\]])"""
)
# The parts of a JavaScript string that JSON spells differently.
_IN_JSON = {"\\'": "'", '"': '\\"', "\\x": "\\u00"}


def load_source(name: str | Path, exclude: Sequence[str] = ()) -> LexiconSet:
    """Read a folder, `REVISION:FOLDER` from git, or a version of the npm package."""
    if name and Path(name).expanduser().exists():
        return read_folders([Path(name)], exclude)
    if isinstance(name, str) and (release := _RELEASE.fullmatch(name)):
        return _from_npm(release[1], exclude)
    if isinstance(name, str) and (revision := _REVISION.fullmatch(name)):
        folder = Path(revision[2]).expanduser()
        return parse_files(
            find_files(folder, Revision(revision[1], folder), exclude), name, exclude
        )
    raise _no_folder(name)


def load_old_side(old: str | Path, new: str | Path, exclude: Sequence[str]) -> LexiconSet:
    """The same, but it may be a revision of `new`'s folder, or a folder that is yet to be made."""
    label, folder, new_folder = str(old), Path(old).expanduser(), Path(new).expanduser()
    if folder.exists() or _RELEASE.fullmatch(label):
        return load_source(old, exclude)
    if revision := _REVISION.fullmatch(label):
        found = load_source(old, exclude)
        is_known = Path(revision[2]).expanduser().exists() or str(new).endswith(f":{revision[2]}")
        if not (found.lexicons or found.faults or is_known):
            raise _no_folder(old)
        return found
    if new_folder.is_dir() and is_revision(label, new_folder):
        return load_source(f"{old}:{new}", exclude)
    if not folder.parent.is_dir() or _MEANT_OTHERWISE.fullmatch(label):
        raise _no_folder(old)
    return LexiconSet(label)


def _no_folder(name: str | Path) -> InputError:
    return InputError(
        f'There is no folder "{name}". Name a folder of lexicons, a git revision of one '
        f"(HEAD:lexicons), or a version of {PACKAGE} (0.21.0)."
    )


def _from_npm(version: str, exclude: Sequence[str]) -> LexiconSet:
    wanted = f"{PACKAGE}@{version}"
    with tempfile.TemporaryDirectory() as scratch:
        command = ["npm", "pack", "--json", "--ignore-scripts", "--loglevel=error", wanted]
        # From the user's own folder, where their project's .npmrc applies.
        answer = run_program([*command, "--pack-destination", scratch], f"fetch {wanted}")
        (packed,) = json.loads(answer)
        with tarfile.open(next(Path(scratch).glob("*.tgz"))) as tar:
            found = (tar.extractfile(each) for each in tar if each.name == _SCHEMA_MODULE)
            module = next(found, None)
            script = module.read().decode() if module else ""
    label = f"{PACKAGE}@{packed['version']}"
    release = parse_files(_schemas(script, label), label, exclude)
    return replace(release, version=packed["version"], integrity=packed["integrity"])


def _schemas(script: str, label: str) -> list[LexiconFile]:
    """The package ships its schemas as a JavaScript literal, which is read here and never run."""
    literal = _SCHEMA_LITERAL.search(script)
    try:
        documents = json.loads(_JS_TOKEN.sub(_as_json, literal[1] if literal else ""), strict=False)
    except ValueError:
        raise InputError(
            f"{label} has no readable schemaDict in {_SCHEMA_MODULE}. "
            "Use a folder of its lexicon JSON instead."
        ) from None
    return [
        LexiconFile(f"{label}/{name}", json.dumps(each).encode())
        for name, each in documents.items()
    ]


def _as_json(token: re.Match[str]) -> str:
    if token["string"]:
        # Not by the ast module, which on some Python 3.11 releases crashes in two threads at once.
        inner = re.sub(r'\\.|"', lambda part: _IN_JSON.get(part[0], part[0]), token["string"][1:-1])
        return f'"{inner}"'
    return json.dumps(token["key"]) if token["key"] else ""
