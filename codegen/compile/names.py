"""Python names for lexicons and their definitions.

A name that is a keyword, or is already taken, gains trailing underscores. Ties go by sorted
order, so the same lexicons always get the same names.
"""

import builtins
import keyword
import re
from collections.abc import Iterable

import pydantic

from atcontract.codegen.read.document import Node
from atcontract.codegen.read.grammar import ENDPOINT_TYPES
from atcontract.codegen.read.lexicons import main_type
from atcontract.protocol import fields

BODIES = {"parameters": "Params", "input": "Input", "output": "Output", "message": "Message"}
"""The model for each part of an endpoint's definition."""


_WORD_BREAK = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_PLAIN_FIELD = re.compile(r"[a-z][a-zA-Z0-9_]*")
_IN_SCOPE = {
    *dir(builtins),
    *("Annotated", "Any", "Field", "Literal", "MISSING", "TypeAliasType", "Union"),
    *(name for name in vars(fields) if name[0].isupper() and name not in pydantic.__all__),
} - {"Blob"}
# A field with one of these names would hide a type or a method from the rest of its class.
_NOT_FIELDS = {"bool", "bytes", "int", "list", "str", *dir(fields.Model), *dir(type)}


def module_paths(nsids: Iterable[str]) -> dict[str, str]:
    """The dotted module of each NSID, such as `com.atproto.repo.list_records`.

    Pass every NSID of the set, since `a.b.fooBar` and `a.b.FooBar` need a module each.
    """
    segments = {nsid: [_module(part) for part in nsid.split(".")] for nsid in sorted(nsids)}
    taken: set[str] = set()
    return {nsid: claim(".".join(parts), taken) for nsid, parts in segments.items()}


def class_names(document: Node) -> dict[str, str]:
    """The model of each definition that describes data. A record's `main` is `Record`."""
    kind, taken = main_type(document), reserved_names(document)
    names = {"main": claim("Record", taken)} if kind == "record" else {}
    primary = {"main"} if kind in (*ENDPOINT_TYPES, "record", "permission-set") else set()
    data = sorted(document["defs"].keys() - primary)
    return names | {name: claim(pascal_case(name), taken) for name in data}


def reserved_names(document: Node) -> set[str]:
    """What a lexicon's module uses for its imports and its endpoint's models."""
    return {*_IN_SCOPE, *(BODIES.values() if main_type(document) in ENDPOINT_TYPES else ())}


def field_aliases(keys: Iterable[str]) -> dict[str, str]:
    """The attribute for each of a module's wire names that cannot be one itself."""
    aliases = {"$type": "type_"}
    wire_names = set(keys) - aliases.keys()
    reserved = {*_NOT_FIELDS, *keyword.kwlist, *aliases.values()}
    taken = wire_names | reserved
    for key in sorted(wire_names):
        if key in reserved or not _PLAIN_FIELD.fullmatch(key):
            name = "_".join(re.findall(r"[a-zA-Z0-9]+", key))
            aliases[key] = claim(name if _PLAIN_FIELD.fullmatch(name) else f"field_{name}", taken)
    return aliases


def pascal_case(text: str) -> str:
    name = "".join(word[0].upper() + word[1:] for word in re.findall(r"[a-zA-Z0-9]+", text))
    return name if name[:1].isalpha() else f"Def{name}"


def claim(name: str, taken: set[str]) -> str:
    """A free spelling of `name`, which is then taken."""
    while name in taken or keyword.iskeyword(name):
        name += "_"
    taken.add(name)
    return name


def _module(segment: str) -> str:
    name = _WORD_BREAK.sub("_", segment).lower().replace("-", "_")
    return claim(f"n{name}" if name[0].isdigit() else name, set())
