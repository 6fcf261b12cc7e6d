"""The Lexicon language: checking one document, and rewriting it in canonical form.

Each checker takes a JSON value and its place, and returns the value as the rest of the
generator sees it. Keys that Lexicon does not define for a type are dropped, as are keys that
only spell out a default, so that two spellings of one schema compare equal.
"""

import json
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, NamedTuple, NoReturn

from atcontract.protocol.errors import InputError
from atcontract.protocol.syntax import FORMATS, is_nsid, is_record_key
from atcontract.protocol.text import shorten

MAX_DEPTH = 64
"""The longest JSON path in a document."""

ENDPOINT_TYPES = ("query", "procedure", "subscription")
PRIMARY_TYPES = (*ENDPOINT_TYPES, "record", "permission-set")
_SCALAR_TYPES = ("boolean", "integer", "string")
_DATA_TYPES = (*_SCALAR_TYPES, "bytes", "cid-link", "blob", "array", "object")
_FIELD_TYPES = (*_DATA_TYPES, "ref", "union", "unknown")
REF_TARGETS = (*_DATA_TYPES, "record")
UNION_TARGETS = ("object", "record")

_NAME = re.compile(r"[^\s#]+")
_ACCEPT = re.compile(r"\*/\*|[^\s*/]+/(?:\*|[^\s*/]+)")
_SURROGATE = re.compile("[\ud800-\udfff]")
_BOUNDS = (("minimum", "maximum"), ("minLength", "maxLength"), ("minGraphemes", "maxGraphemes"))
_EMPTY_BY_DEFAULT = ("required", "nullable", "knownValues", "errors", "closed")


@dataclass(frozen=True)
class Document:
    """A lexicon file, and the refs that checking it has met."""

    file: str
    nsid: str
    links: list["Link"]


class Place(NamedTuple):
    """A JSON path in a document."""

    document: Document
    path: tuple[str | int, ...] = ()

    def at(self, step: str | int) -> "Place":
        return Place(self.document, (*self.path, step))

    def fail(self, problem: str) -> NoReturn:
        steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in self.path)
        raise InputError(f"{self.document.file}: ${shorten(''.join(steps), 300)}: {problem}")

    def expected(self, wanted: str, found: Any) -> NoReturn:
        kind = {"dict": "an object", "list": "an array"}.get(type(found).__name__)
        self.fail(f"expected {wanted}, found {kind or shorten(json.dumps(found), 80)}")


class Link(NamedTuple):
    """A ref, and the types of definition that it may name."""

    ref: str
    targets: tuple[str, ...]
    place: Place


Checker = Callable[[Any, Place], Any]


def check_document(raw: dict[str, Any], file: str) -> tuple[dict[str, Any], list[Link]]:
    """The canonical form of a parsed lexicon file, and its refs, which are yet to be resolved."""
    document = Document(file, str(raw.get("id")), [])
    return _DOCUMENT(raw, Place(document)), document.links


def _scalar(wanted: str, holds: Callable[[Any], object]) -> Checker:
    return lambda value, place: value if holds(value) else place.expected(wanted, value)


def _text(wanted: str, holds: Callable[[str], object] = lambda text: True) -> Checker:
    return _scalar(wanted, lambda v: type(v) is str and not _SURROGATE.search(v) and holds(v))


def _one_of(choices: Collection[str]) -> Checker:
    *most, last = sorted(choices)
    return _text(f"{', '.join(most)} or {last}" if most else last, choices.__contains__)


def _is_key_type(key: str) -> bool:
    kind, _, literal = key.partition(":")
    return key in ("tid", "nsid", "any") or (kind == "literal" and is_record_key(literal))


_STRING = _text("a Unicode string")
_BOOLEAN = _scalar("true or false", lambda v: type(v) is bool)
_INTEGER = _scalar("a 64-bit integer", lambda v: type(v) is int and -(2**63) <= v < 2**63)
_SIZE = _scalar("an integer, 0 or more", lambda v: type(v) is int and 0 <= v < 2**63)
_OBJECT = _scalar("an object", lambda v: type(v) is dict)
_ARRAY = _scalar("an array", lambda v: type(v) is list)


def _set_of(item: Checker, order: Callable[[Any], Any] = lambda item: item) -> Checker:
    """No array in the language gives meaning to order or to repeats."""

    def check(value: Any, place: Place) -> list[Any]:
        items = (item(each, place.at(index)) for index, each in enumerate(_ARRAY(value, place)))
        unique = {order(each): each for each in items}
        return [unique[key] for key in sorted(unique)]

    return check


def _map_of(item: Checker, name: Checker = _STRING) -> Checker:
    return lambda value, place: {
        name(key, place): item(value[key], place.at(key)) for key in sorted(_OBJECT(value, place))
    }


def _fields(needed: dict[str, Checker], /, **optional: Checker) -> Checker:
    checkers = sorted({"description": _STRING, **needed, **optional}.items())

    def check(value: Any, place: Place) -> dict[str, Any]:
        for key in sorted(needed.keys() - _OBJECT(value, place).keys()):
            place.fail(f'"{key}" is missing')
        found = ((key, each(value[key], place.at(key))) for key, each in checkers if key in value)
        return {key: item for key, item in found if item or key not in _EMPTY_BY_DEFAULT}

    return check


def _ref_to(targets: tuple[str, ...]) -> Checker:
    def check(value: Any, place: Place) -> str:
        # The makers' packages spell refs as `lex:` URIs.
        nsid, mark, name = _STRING(value, place).removeprefix("lex:").partition("#")
        if (mark and not _NAME.fullmatch(name)) or not (is_nsid(nsid) if nsid else mark):
            place.expected("NSID, NSID#name or #name", value)
        ref = f"{nsid or place.document.nsid}#{name or 'main'}"
        place.document.links.append(Link(ref, targets, place))
        return ref

    return check


def _schema(types: Collection[str], **grammar: Checker) -> Checker:
    """A schema of one of `types`. `grammar` narrows how some of them are read."""
    check_type = _one_of(types)

    def check(value: Any, place: Place) -> dict[str, Any]:
        if len(place.path) > MAX_DEPTH:
            place.fail(f"nested more than {MAX_DEPTH} levels deep")
        if "type" not in _OBJECT(value, place):
            place.fail('"type" is missing')
        kind = check_type(value["type"], place.at("type"))
        if kind in ("query", "subscription") and "input" in value:
            place.at("input").fail("only a procedure takes an input")
        schema = {"type": kind, **(grammar.get(kind) or _TYPES[kind])(value, place)}
        _check_consistency(schema, place)
        return schema

    return check


def _check_consistency(schema: dict[str, Any], place: Place) -> None:
    if "const" in schema and "default" in schema:
        place.fail('"const" and "default" exclude each other')
    for low, high in _BOUNDS:
        if low in schema and high in schema and schema[low] > schema[high]:
            place.fail(f'"{low}" is above "{high}"')
    if schema.get("closed") and not schema["refs"]:
        place.fail("a closed union needs at least one ref")
    if schema.get("enum") == []:
        place.at("enum").fail("an empty enum allows no value")
    for key in ("required", "nullable"):
        for name in schema.get(key, ()):
            if name not in schema["properties"]:
                place.at(key).fail(f"{shorten(json.dumps(name), 80)} is not among the properties")


def _definitions(value: Any, place: Place) -> Any:
    definitions = _DEFINITIONS(value, place)
    if not definitions:
        place.fail("a lexicon needs at least one definition")
    for name, definition in definitions.items():
        if name != "main" and definition["type"] in PRIMARY_TYPES:
            place.at(name).fail(f'a {definition["type"]} must be named "main"')
    return definitions


def _permission(value: Any, place: Place) -> dict[str, Any]:
    """Unknown keys stay: they may narrow the grant, so a reader must not ignore them."""
    known = _PERMISSION(value, place)
    return dict(sorted((value | known).items()))


def _array_of(items: Checker) -> Checker:
    return _fields({"items": items}, minLength=_SIZE, maxLength=_SIZE)


_STRINGS = _set_of(_STRING)
_FIELD = _schema(_FIELD_TYPES)
_PARAMETER = _schema((*_SCALAR_TYPES, "array"), array=_array_of(_schema(_SCALAR_TYPES)))
_BODY = _fields(
    {"encoding": _text("a MIME type", bool)}, schema=_schema(("object", "ref", "union"))
)
_ERROR = _fields({"name": _text("a name without whitespace", re.compile(r"\S+").fullmatch)})
_ENDPOINT = {
    "parameters": _schema(("params",)),
    "errors": _set_of(_ERROR, order=lambda error: error["name"]),
}
_PERMISSION = _schema(("permission",))
_PROSE = {"title": _STRING, "detail": _STRING}
_TRANSLATIONS = dict.fromkeys(("title:lang", "detail:lang"), _map_of(_STRING))

_TYPES: dict[str, Checker] = {
    "boolean": _fields({}, const=_BOOLEAN, default=_BOOLEAN),
    "integer": _fields(
        {},
        const=_INTEGER,
        default=_INTEGER,
        enum=_set_of(_INTEGER),
        minimum=_INTEGER,
        maximum=_INTEGER,
    ),
    "string": _fields(
        {},
        const=_STRING,
        default=_STRING,
        enum=_STRINGS,
        knownValues=_STRINGS,
        format=_one_of(FORMATS),
        minLength=_SIZE,
        maxLength=_SIZE,
        minGraphemes=_SIZE,
        maxGraphemes=_SIZE,
    ),
    "bytes": _fields({}, minLength=_SIZE, maxLength=_SIZE),
    "cid-link": _fields({}),
    "blob": _fields(
        {}, accept=_set_of(_text("a MIME type, type/* or */*", _ACCEPT.fullmatch)), maxSize=_SIZE
    ),
    "array": _array_of(_FIELD),
    "object": _fields({"properties": _map_of(_FIELD)}, required=_STRINGS, nullable=_STRINGS),
    "params": _fields({"properties": _map_of(_PARAMETER)}, required=_STRINGS),
    "token": _fields({}),
    "unknown": _fields({}),
    "ref": _fields({"ref": _ref_to(REF_TARGETS)}),
    "union": _fields({"refs": _set_of(_ref_to(UNION_TARGETS))}, closed=_BOOLEAN),
    "record": _fields(
        {
            "key": _text("tid, nsid, any or literal:KEY", _is_key_type),
            "record": _schema(("object",)),
        }
    ),
    "query": _fields({}, output=_BODY, **_ENDPOINT),
    "procedure": _fields({}, input=_BODY, output=_BODY, **_ENDPOINT),
    "subscription": _fields({"message": _fields({"schema": _schema(("union",))})}, **_ENDPOINT),
    "permission": _fields(
        {"resource": _STRING},
        action=_STRINGS,
        aud=_STRING,
        collection=_STRINGS,
        inheritAud=_BOOLEAN,
        lxm=_STRINGS,
    ),
    "permission-set": _fields(
        {"permissions": _set_of(_permission, order=json.dumps)}, **_PROSE, **_TRANSLATIONS
    ),
}
_DEFINITIONS = _map_of(
    _schema((*PRIMARY_TYPES, *_DATA_TYPES, "token")),
    name=_text('a name without "#" or whitespace', _NAME.fullmatch),
)
_DOCUMENT = _fields(
    {
        "lexicon": _scalar("language version 1", lambda v: type(v) is int and v == 1),
        "id": _text("an NSID", is_nsid),
        "defs": _definitions,
    }
)
