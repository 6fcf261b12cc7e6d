"""Checking one lexicon against the language, and saying where it is wrong."""

import copy
import json
from collections.abc import Iterator
from itertools import takewhile
from typing import Any, NamedTuple

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from atcontract.codegen.read.files import JsonPath
from atcontract.codegen.read.grammar import DOCUMENT, ENDPOINT_TYPES
from atcontract.protocol.text import shorten

MAX_DEPTH = 64
"""The longest JSON path in a lexicon."""

Node = dict[str, Any]

_BOUNDS = (("minimum", "maximum"), ("minLength", "maxLength"), ("minGraphemes", "maxGraphemes"))
_EXPECTED = {
    "bool_type": "true or false",
    "int_type": "an integer",
    "list_type": "an array",
    "string_type": "a string",
    "string_unicode": "a Unicode string",
}
# What stands in for a needed key that is at fault, so that the rest of its schema can be read.
_STAND_INS: dict[str | int, Any] = {"lexicon": 1, "key": "any", "encoding": "*/*"}


class CheckedDocument(NamedTuple):
    """The canonical form of a lexicon without its faulty parts, if anything remains of it."""

    document: Node | None
    faults: list[tuple[JsonPath, str]]
    left_out: list[JsonPath]


def check_document(raw: Node) -> CheckedDocument:
    """Find every fault of a parsed lexicon file, apart from where its refs lead."""
    if _depth(raw) > MAX_DEPTH:
        return CheckedDocument(None, [((), f"nested more than {MAX_DEPTH} levels deep")], [()])
    faults: list[tuple[JsonPath, str]] = []
    left_out: list[JsonPath] = []
    if raw.get("defs") == {}:
        faults.append((("defs",), "a lexicon needs at least one definition"))
    is_whole = True
    while True:
        try:
            document = DOCUMENT.validate_python(raw, context=raw.get("id"))
            break
        except ValidationError as invalid:
            errors = [(*_explain(raw, error), error) for error in invalid.errors()]
        if is_whole:  # Later errors only follow from what was left out.
            faults += [(path, problem) for path, problem, _ in errors]
            raw, is_whole = copy.deepcopy(raw), False
        for path in dict.fromkeys(_faulty_part(raw, path, error) for path, _, error in errors):
            if path == ():
                return CheckedDocument(None, faults, [()])
            if path is not None:
                leave_out(raw, path, stand_in=path not in left_out)
                left_out.append(path)
    for path, schema in schemas_in(document):
        faults += [(path, problem) for problem in _contradictions(schema, path)]
        for key in ("required", "nullable"):
            for name in schema.get(key, ()):
                field = (*path, "properties", name)
                if name not in schema["properties"] and field not in left_out:
                    shown = shorten(json.dumps(name), 80)
                    faults.append(((*path, key), f"{shown} is not among the properties"))
                    left_out.append(field)
    return CheckedDocument(document, faults, left_out)


def leave_out(document: Node, path: JsonPath, *, stand_in: bool = True) -> None:
    """Remove what is at `path`, if anything is."""
    holder = _at(document, path[:-1])
    if not isinstance(holder, dict):
        return
    is_field = path[-2:-1] in (("properties",), ("defs",))
    if stand_in and not is_field and path[-1] in _STAND_INS:
        holder[path[-1]] = _STAND_INS[path[-1]]
    else:
        holder.pop(path[-1], None)


def _at(node: Any, path: JsonPath) -> Any:
    for step in path:
        node = node.get(step) if isinstance(node, dict) else None
    return node


def _faulty_part(raw: Node, path: JsonPath, error: ErrorDetails) -> JsonPath | None:
    """The least that has to go. An array goes as a whole, since it is sorted when it is read."""
    keys = tuple(takewhile(lambda step: isinstance(step, str), path))
    missing = error["loc"][-1] if error["type"] == "missing" and keys == path else None
    if missing == "properties":
        _at(raw, path)["properties"] = {}
        return None
    return (*keys, missing) if missing in _STAND_INS else keys


def _depth(value: Any) -> int:
    depth, level = 0, [value]
    while level := [
        child
        for node in level
        for child in (node.values() if isinstance(node, dict) else node)
        if isinstance(child, dict | list)
    ]:
        depth += 1
    return depth


def refs_of(schema: Node) -> list[str]:
    """What one ref or union names."""
    return [schema["ref"]] if "ref" in schema else schema.get("refs", [])


def schemas_in(node: Node, path: JsonPath = ()) -> Iterator[tuple[JsonPath, Node]]:
    """Every schema in a document, or in any part of one, outermost first."""
    if isinstance(node.get("type"), str):
        yield path, node
    for key, child in node.items():
        if isinstance(child, dict) and ("type" not in node or not key.endswith(":lang")):
            yield from schemas_in(child, (*path, key))


def _explain(raw: Any, error: ErrorDetails) -> tuple[JsonPath, str]:
    path: JsonPath = ()
    after_tag = False
    for step in error["loc"]:
        # Pydantic adds a step for the schema's type, and another when a key is at fault.
        after_tag = not after_tag and isinstance(raw, dict) and raw.get("type") == step
        if not after_tag and (isinstance(raw, list) or (isinstance(raw, dict) and step in raw)):
            path, raw = (*path, step), raw[step]  # type: ignore[index]
    kind, found, details = error["type"], error["input"], error.get("ctx", {})
    if kind in ("missing", "union_tag_not_found") and isinstance(found, dict):
        return path, f'"{error["loc"][-1] if kind == "missing" else "type"}" is missing'
    if kind == "union_tag_invalid":
        path, found = (*path, "type"), found["type"]
        details = {"expected": "one of " + details["expected_tags"].replace("'", "")}
    wanted = details.get("error") or details.get("expected") or _EXPECTED.get(kind, "an object")
    return path, f"expected {wanted}, found {shorten(json.dumps(found), 80)}"


def _contradictions(schema: Node, path: JsonPath) -> Iterator[str]:
    """The rules that depend on where a schema stands, or on two of its keys."""
    kind = schema["type"]
    if len(path) == 2 and kind in ("ref", "union", "unknown"):
        yield f"the type {kind} cannot be a named definition: write it where it is used"
    if kind in (*ENDPOINT_TYPES, "record", "permission-set") and path[1] != "main":
        yield f'a {kind} must be named "main"'
    if "input" in schema and kind != "procedure":
        yield "only a procedure takes an input"
    allowed = ("boolean", "integer", "string", *(["array"] if len(path) == 5 else []))
    if path[2:4] == ("parameters", "properties") and kind not in allowed:
        yield f"a parameter is a boolean, integer or string, or an array of them, not {kind}"
    if "const" in schema and "default" in schema:
        yield '"const" and "default" exclude each other'
    for low, high in _BOUNDS:
        if low in schema and high in schema and schema[low] > schema[high]:
            yield f'"{low}" is above "{high}"'
    if schema.get("closed") and not schema["refs"]:
        yield "a closed union needs at least one ref"
    if schema.get("enum") == []:
        yield "an empty enum allows no value"
