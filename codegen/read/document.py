"""Checking one lexicon against the language, and saying where it is wrong."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from atcontract.codegen.read.grammar import DOCUMENT, ENDPOINT_TYPES
from atcontract.protocol.errors import InputError
from atcontract.protocol.text import shorten

MAX_DEPTH = 64
"""The longest JSON path to a schema."""

Node = dict[str, Any]
JsonPath = tuple[str | int, ...]

_BOUNDS = (("minimum", "maximum"), ("minLength", "maxLength"), ("minGraphemes", "maxGraphemes"))
_EXPECTED = {
    "bool_type": "true or false",
    "int_type": "an integer",
    "list_type": "an array",
    "string_type": "a string",
    "string_unicode": "a Unicode string",
}


class LexiconFault(NamedTuple):
    """A place where a file breaks the Lexicon specification."""

    file: str
    path: JsonPath
    problem: str

    def __str__(self) -> str:
        steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in self.path)
        return f"{self.file}: ${shorten(''.join(steps), 300)}: {self.problem}"


def check_document(raw: Node, file: str) -> Node:
    """The canonical form of a parsed lexicon file. Its refs are yet to be resolved."""
    for path, _ in schemas_in(raw):
        if len(path) > MAX_DEPTH:
            raise InputError(LexiconFault(file, path, f"nested more than {MAX_DEPTH} levels deep"))
    try:
        document: Node = DOCUMENT.validate_python(raw, context=raw.get("id"))
    except ValidationError as invalid:
        raise InputError(LexiconFault(file, *_explain(raw, invalid.errors()[0]))) from None
    if not document["defs"]:
        raise InputError(LexiconFault(file, ("defs",), "a lexicon needs at least one definition"))
    for path, schema in schemas_in(document):
        for problem in _contradictions(schema, path):
            raise InputError(LexiconFault(file, path, problem))
    return document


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
    for key in ("required", "nullable"):
        for name in schema.get(key, ()):
            if name not in schema["properties"]:
                yield f"{shorten(json.dumps(name), 80)} is {key}, but not among the properties"
