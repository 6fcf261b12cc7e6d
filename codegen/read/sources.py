"""Where lexicons come from: a folder, a git revision of one, or the makers' npm package."""

import ast
import io
import json
import re
import subprocess
import tarfile
import tempfile
from pathlib import Path
from typing import NamedTuple

from atcontract.codegen.read.lexicons import Lexicons, is_searched, parse_lexicons, read_lexicons
from atcontract.protocol.errors import InputError
from atcontract.protocol.text import shorten

PACKAGE = "@atproto/api"
TOOL_TIMEOUT = 120

_RELEASE = re.compile(rf"(?:{PACKAGE}@)?v?(latest|\d+\.\d+\.\d+(?:-[0-9A-Za-z.-]+)?)")
_REVISION = re.compile(r"([^-:][^:]*):(.*)")
_SCHEMA_MODULE = "package/dist/client/lexicons.js"
_SCHEMA_LITERAL = re.compile(r"^(?:export const |exports\.)schemaDict = (\{$.*?^\});", re.M | re.S)
_JS_TOKEN = re.compile(
    r"""(?P<string>'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")|(?P<key>[\w$]+)(?=:)|,(?=\s*[}\]])"""
)


class Source(NamedTuple):
    """A set of lexicons and what to call it. One from npm has a version and an integrity hash."""

    label: str
    lexicons: Lexicons
    version: str | None = None
    integrity: str | None = None


def load_source(name: str | Path, *, borrow: bool = True) -> Source:
    """Read a folder, `REVISION:FOLDER` from git, or a version of the npm package."""
    label = str(name)
    if isinstance(name, Path) or (label and Path(label).expanduser().exists()):
        return Source(label, read_lexicons(Path(name).expanduser(), borrow=borrow))
    if release := _RELEASE.fullmatch(label):
        return _from_npm(release[1])
    if revision := _REVISION.fullmatch(label):
        files = _git_files(revision[1], Path(revision[2]).expanduser())
        return Source(label, parse_lexicons(files, label, borrow=borrow))
    raise InputError(
        f'There is no folder "{label}". Name a folder of lexicons, a git revision of one '
        f"(HEAD:lexicons), or a version of {PACKAGE} (0.21.0)."
    )


def _git_files(revision: str, folder: Path) -> list[tuple[str, bytes]]:
    # The folder may have left the work tree since, so git runs in what remains of its path.
    target = folder.resolve()
    home = next(path for path in (target, *target.parents) if path.is_dir())
    inside = target.relative_to(home)
    command = ["git", "--literal-pathspecs", "archive", "--format=tar", revision, "--", str(inside)]
    archive = _run(command, home, f"read {folder} at revision {revision}")
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        members = ((Path(each.name).relative_to(inside), each) for each in tar if each.isfile())
        return [
            (f"{revision}:{folder / path}", content.read())
            for path, member in members
            if is_searched(path) and (content := tar.extractfile(member))
        ]


def _from_npm(version: str) -> Source:
    wanted = f"{PACKAGE}@{version}"
    with tempfile.TemporaryDirectory() as scratch:
        command = ["npm", "pack", "--json", "--ignore-scripts", "--loglevel=error", wanted]
        # From the user's own folder, where their project's .npmrc applies.
        answer = _run([*command, "--pack-destination", scratch], Path.cwd(), f"fetch {wanted}")
        (packed,) = json.loads(answer)
        with tarfile.open(next(Path(scratch).glob("*.tgz"))) as tar:
            found = (tar.extractfile(each) for each in tar if each.name == _SCHEMA_MODULE)
            module = next(found, None)
            script = module.read().decode() if module else ""
    label = f"{PACKAGE}@{packed['version']}"
    lexicons = parse_lexicons(_schemas(script, label), label, borrow=False)
    return Source(label, lexicons, packed["version"], packed["integrity"])


def _schemas(script: str, label: str) -> list[tuple[str, bytes]]:
    """The package ships its schemas as a JavaScript literal, which is read here and never run."""
    literal = _SCHEMA_LITERAL.search(script)
    try:
        documents = json.loads(_JS_TOKEN.sub(_as_json, literal[1] if literal else ""))
    except (ValueError, SyntaxError):
        raise InputError(
            f"{label} has no readable schemaDict in {_SCHEMA_MODULE}. "
            "Use a folder of its lexicon JSON instead."
        ) from None
    return [(f"{label}/{name}", json.dumps(each).encode()) for name, each in documents.items()]


def _as_json(token: re.Match[str]) -> str:
    if token["string"]:
        return json.dumps(ast.literal_eval(token["string"]))
    return json.dumps(token["key"]) if token["key"] else ""


def _run(command: list[str], folder: Path, purpose: str) -> bytes:
    tool = command[0]
    try:
        done = subprocess.run(command, cwd=folder, capture_output=True, timeout=TOOL_TIMEOUT)
    except FileNotFoundError:
        raise InputError(f"{tool} is needed to {purpose}. Install it, or name a folder.") from None
    except subprocess.TimeoutExpired:
        raise InputError(f"{tool} did not {purpose} within {TOOL_TIMEOUT} s.") from None
    if done.returncode:
        complaint = shorten(done.stderr.decode(errors="replace").strip(), 600)
        raise InputError(f"{tool} could not {purpose}:\n{complaint}")
    return done.stdout
