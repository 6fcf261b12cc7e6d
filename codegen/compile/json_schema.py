"""One lexicon as JSON Schema, the input of the model generator.

What JSON Schema cannot say (formats, UTF-8 and grapheme limits, links, blobs, `$type` unions)
goes into `x-python-type`, in the terms of `protocol.fields`. A lexicon's text enters those
expressions only as the `repr` of a value or as a name made by `names`.
"""

import json
from hashlib import sha256
from typing import Any

from atcontract.codegen.compile import names
from atcontract.codegen.read.document import Node
from atcontract.codegen.read.prose import is_deprecated

FIELDS = "atcontract.protocol.fields"

_PLAIN_TYPES = {
    "boolean": "bool",
    "integer": "int",
    "string": "str",
    "bytes": "bytes",
    "cid-link": f"{FIELDS}.CidLink",
    "blob": f"{FIELDS}.AnyBlob",
    "unknown": f"{FIELDS}.Unknown",
}
_LIMITS = {
    "string": {
        "minLength": "MinUtf8",
        "maxLength": "MaxUtf8",
        "minGraphemes": "MinGraphemes",
        "maxGraphemes": "MaxGraphemes",
    },
    "bytes": {"minLength": "MinBytes", "maxLength": "MaxBytes"},
    "blob": {"maxSize": "MaxSize"},
}
_KEYWORDS = {
    "integer": {"minimum": "minimum", "maximum": "maximum"},
    "array": {"minLength": "minItems", "maxLength": "maxItems"},
}


class LexiconSchema:
    """A lexicon as JSON Schema: `definitions` is its `$defs`, and `imports` names foreign refs.

    `classes` names the model of each definition that `document` can reach, by NSID and name.

    The generator takes a name such as `Path` in an `x-python-type` for the standard library's. So
    model names there start with `ref_prefix`, a digest that the caller removes from the output.
    """

    def __init__(self, document: Node, classes: dict[str, dict[str, str]]) -> None:
        nsid, lexicon = document["id"], document["defs"]
        self.definitions: dict[str, Node] = {}
        self.imports: dict[str, str] = {}
        self.ref_prefix = f"Ref{sha256(json.dumps(document).encode()).hexdigest()}"
        self._nsid = nsid
        self._classes = classes
        self._taken = names.reserved_names(document) | set(classes[nsid].values())

        for name, class_name in classes[nsid].items():
            tag = nsid if name == "main" else f"{nsid}#{name}"
            self.definitions[class_name] = self._named(lexicon[name], class_name, tag)
        main = lexicon.get("main", {})
        for part, class_name in names.BODIES.items():
            body = main.get(part) if part == "parameters" else main.get(part, {}).get("schema")
            if body is not None:
                self.definitions[class_name] = self._definition(body, class_name)

    def _named(self, node: Node, name: str, tag: str) -> Node:
        if node["type"] == "token":
            return {"type": "string", "const": tag} | _notes(node)
        if node["type"] == "record":
            schema = self._object(node["record"], name, {"const": tag, "default": tag})
            return schema | _notes(node) | {"customBasePath": f"{FIELDS}.RecordModel"}
        if node["type"] == "object":
            # Outside a union an object's `$type` is an unknown field, so any name passes.
            return self._object(node, name, {"default": tag})
        return self._definition(node, name)

    def _definition(self, node: Node, name: str) -> Node:
        if node["type"] in ("object", "params"):
            return self._object(node, name)
        schema = self._value(node, name)
        # On its own, the generator would take an `object` for a class without fields.
        return ({"anyOf": [schema]} if schema.get("type") == "object" else schema) | _notes(node)

    def _object(self, node: Node, name: str, tag: Node | None = None) -> Node:
        properties = {"$type": {"type": "string", **tag}} if tag else {}
        for key, field in node["properties"].items():
            schema = self._value(field, name + names.pascal_case(key))
            if key in node.get("nullable", ()):
                schema = {"anyOf": [schema, {"type": "null"}]}
            properties.setdefault(key, schema | _notes(field))
        required = node.get("required", [])
        return {"type": "object", "properties": properties, "required": required} | _notes(node)

    def _value(self, node: Node, place: str) -> Node:
        """`place` names the class of an object that is written inline."""
        kind = node["type"]
        limits = {word: node[key] for key, word in _KEYWORDS.get(kind, {}).items() if key in node}
        if kind == "array":
            return {"type": "array", "items": self._value(node["items"], place), **limits}
        if kind == "object":
            name = names.claim(place, self._taken)
            self.definitions[name] = self._object(node, name)
            return {"$ref": f"#/$defs/{name}"}
        if kind == "ref" and node["ref"].startswith(f"{self._nsid}#"):
            return {"$ref": f"#/$defs/{self._name_of(node['ref'])}"}
        if kind == "ref":
            return {"type": "object", "x-python-type": self.ref_prefix + self._name_of(node["ref"])}
        if kind == "union":
            return {"type": "object", "x-python-type": self._union(node)}
        python_type = _python_type(node)
        if python_type in ("bool", "int", "str"):
            return {"type": kind, **limits}
        return {"type": "object", "x-python-type": python_type}

    def _union(self, node: Node) -> str:
        members = [self.ref_prefix + self._name_of(ref) for ref in node["refs"]]
        if not node.get("closed"):
            members.append(f"{FIELDS}.Unlisted")
        return f"Annotated[{' | '.join(members)}, {FIELDS}.ByType]"

    def _name_of(self, ref: str) -> str:
        nsid, _, definition = ref.partition("#")
        name = self._classes[nsid][definition]
        if nsid == self._nsid:
            return name
        if ref not in self.imports:
            prefix = names.pascal_case(" ".join(nsid.split(".")[-2:]))
            self.imports[ref] = names.claim(prefix + name.removeprefix("Main"), self._taken)
        return self.imports[ref]


def _python_type(node: Node) -> str:
    kind = node["type"]
    base = _PLAIN_TYPES[kind]
    marks = [f"{mark}[{node[key]!r}]" for key, mark in _LIMITS.get(kind, {}).items() if key in node]
    if "const" in node or "enum" in node:
        if kind != "string":
            marks.append(f"Exactly[{base}]")
            marks += [
                f"{key.title()}[{node[key]!r}]" for key in _KEYWORDS["integer"] if key in node
            ]
        base = _literal([node["const"]] if "const" in node else node["enum"])
    elif "format" in node:
        base = f"{FIELDS}.{names.pascal_case(node['format'])}"
    if node.get("accept"):
        marks.append(f"Accept[{_literal(node['accept'])}]")
    if not marks:
        return base
    return f"Annotated[{base}, {', '.join(f'{FIELDS}.{mark}' for mark in marks)}]"


def _literal(values: list[Any]) -> str:
    return f"Literal[{', '.join(map(ascii, values))}]"


def _notes(node: Node) -> Node:
    """What a reviewer should see change, though it makes no value invalid."""
    items = node.get("items", {})
    sentences = ["Deprecated."] if is_deprecated(node) or is_deprecated(items) else []
    if "default" in node:
        sentences.append(f"Default: {node['default']!a}.")
    if "default" in items:
        sentences.append(f"Default item: {items['default']!a}.")
    if node["type"] == "record":
        sentences.append(f"Record key: {node['key']!a}.")
    notes = {
        "description": " ".join(sentences),
        "examples": node.get("items", node).get("knownValues"),
    }
    return {key: note for key, note in notes.items() if note}
