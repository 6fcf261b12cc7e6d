"""Reading a folder of lexicons into one canonical form."""

import json
from pathlib import Path
from typing import Any

Lexicons = dict[str, dict[str, Any]]
"""Documents by NSID. Keys and unordered lists are sorted, and each ref reads `nsid#name`."""

_UNORDERED = ("required", "nullable", "enum", "knownValues", "accept", "refs")


def read_lexicons(folder: Path) -> Lexicons:
    """Every lexicon under `folder`."""
    files = (json.loads(path.read_bytes()) for path in folder.rglob("*.json"))
    documents = {file["id"]: canonical(file, file["id"]) for file in files if "lexicon" in file}
    return dict(sorted(documents.items()))


def resolve(lexicons: Lexicons, ref: str) -> dict[str, Any]:
    """The definition that `nsid#name` names."""
    nsid, _, name = ref.partition("#")
    definition: dict[str, Any] = lexicons[nsid]["defs"][name or "main"]
    return definition


def canonical(node: Any, nsid: str) -> Any:
    if isinstance(node, list):
        return [canonical(item, nsid) for item in node]
    if not isinstance(node, dict):
        return node
    result = {key: canonical(node[key], nsid) for key in sorted(node)}
    if result.get("type") == "ref":
        result["ref"] = _absolute(result["ref"], nsid)
    if result.get("type") == "union":
        result["refs"] = [_absolute(ref, nsid) for ref in result["refs"]]
    for key in _UNORDERED:
        if isinstance(result.get(key), list):
            result[key] = sorted(set(result[key]))
    if isinstance(result.get("errors"), list):
        result["errors"].sort(key=lambda error: error["name"])
    return result


def _absolute(ref: str, nsid: str) -> str:
    target, _, name = ref.removeprefix("lex:").partition("#")
    return f"{target or nsid}#{name or 'main'}"
