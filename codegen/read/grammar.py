"""The Lexicon language, as pydantic reads it.

Keys that Lexicon does not define for a type are dropped, as are keys that only spell out a
default. Arrays and maps are sorted, and refs are spelled in full. So two spellings of one schema
compare equal.
"""

import json
import re
from collections.abc import Callable
from math import prod
from typing import Annotated, Any, Literal, NotRequired

from pydantic import AfterValidator, ConfigDict, Field, TypeAdapter, ValidationInfo, with_config
from typing_extensions import TypedDict

from atcontract.protocol.syntax import FORMATS, is_nsid, is_record_key

ENDPOINT_TYPES = ("query", "procedure", "subscription")
GRANT_LISTS = ("action", "collection", "lxm")
MAX_GRANTS = 10_000
"""How many combinations of those lists one permission may hold."""

_EMPTY_BY_DEFAULT = ("required", "nullable", "knownValues", "errors", "closed")
_NAME = re.compile(r"[^\s#]+")
_MIME_PATTERN = re.compile(r"\*/\*|[^\s*/]+/(?:\*|[^\s*/]+)")
# Any length limit has pydantic read the text, and so refuse lone surrogates.
_STRICT = ConfigDict(strict=True, str_min_length=0)


def _expect(wanted: str, holds: Callable[[Any], object]) -> AfterValidator:
    def check(value: Any) -> Any:
        if not holds(value):
            raise ValueError(wanted)
        return value

    return AfterValidator(check)


def _set_of(item: Any, order: Callable[[Any], Any] = lambda item: item) -> Any:
    """No array in the language gives meaning to order or to repeats."""
    tidy = AfterValidator(lambda items: sorted({order(i): i for i in items}.values(), key=order))
    return Annotated[list[item], tidy]


def _fields(needed: dict[str, Any], /, **optional: Any) -> Any:
    fields = needed | {key: NotRequired[t] for key, t in {"description": str, **optional}.items()}
    return with_config(_STRICT)(TypedDict("Fields", fields))  # type: ignore[operator]


def _schema(kind: str, needed: dict[str, Any] | None = None, /, **optional: Any) -> Any:
    return _fields({"type": Literal[kind], **(needed or {})}, **optional)


def _canonical(node: dict[str, Any]) -> dict[str, Any]:
    keys = sorted(node, key=lambda key: (key != "type", key))
    return {key: node[key] for key in keys if node[key] or key not in _EMPTY_BY_DEFAULT}


def _sorted(fields: Any) -> Any:
    return Annotated[fields, AfterValidator(_canonical)]


def _one_of(schemas: Any) -> Any:
    return _sorted(Annotated[schemas, Field(discriminator="type")])


def _full_ref(ref: str, info: ValidationInfo) -> str:
    nsid, mark, name = ref.removeprefix("lex:").partition("#")  # The makers' packages say `lex:`.
    if (mark and not _NAME.fullmatch(name)) or not (is_nsid(nsid) if nsid else mark):
        raise ValueError("NSID, NSID#name or #name")
    return f"{nsid or info.context}#{name or 'main'}"


def _is_key_type(key: str) -> bool:
    kind, _, literal = key.partition(":")
    return key in ("tid", "nsid", "any") or (kind == "literal" and is_record_key(literal))


_SORTED = AfterValidator(lambda entries: dict(sorted(entries.items())))
_Int = Annotated[int, _expect("a 64-bit integer", lambda number: -(2**63) <= number < 2**63)]
_Size = Annotated[int, _expect("an integer, 0 or more", lambda number: 0 <= number < 2**63)]
_Format = Annotated[str, _expect(f"one of {', '.join(sorted(FORMATS))}", FORMATS.get)]
_Accepted = Annotated[str, _expect("a MIME type, type/* or */*", _MIME_PATTERN.fullmatch)]
_Target = Annotated[str, AfterValidator(_full_ref)]
_Name = Annotated[str, _expect('a name without "#" or whitespace', _NAME.fullmatch)]
_Word = Annotated[str, _expect("a name without whitespace", re.compile(r"\S+").fullmatch)]
_Key = Annotated[str, _expect("tid, nsid, any or literal:KEY", _is_key_type)]
_Encoding = Annotated[str, _expect("a MIME type", bool)]
_STRINGS = _set_of(str)
_LENGTHS = {"minLength": _Size, "maxLength": _Size}

_PROPERTIES = {"properties": "Annotated[dict[str, _Field], _SORTED]"}
_Object = _schema("object", _PROPERTIES, required=_STRINGS, nullable=_STRINGS)
_Params = _schema("params", _PROPERTIES, required=_STRINGS)
_Ref = _schema("ref", {"ref": _Target})
_Union = _schema("union", {"refs": _set_of(_Target)}, closed=bool)
_Data = (
    _schema("boolean", const=bool, default=bool)
    | _schema("integer", const=_Int, default=_Int, enum=_set_of(_Int), minimum=_Int, maximum=_Int)
    | _schema(
        "string",
        const=str,
        default=str,
        enum=_STRINGS,
        knownValues=_STRINGS,
        format=_Format,
        minGraphemes=_Size,
        maxGraphemes=_Size,
        **_LENGTHS,
    )
    | _schema("bytes", **_LENGTHS)
    | _schema("cid-link")
    | _schema("blob", accept=_set_of(_Accepted), maxSize=_Size)
    | _schema("array", {"items": "_Field"}, **_LENGTHS)
    | _schema("unknown")
    | (_Object | _Ref | _Union)
)

_Field: Any = _one_of(_Data)
_Body = _sorted(_fields({"encoding": _Encoding}, schema=_one_of(_Object | _Ref | _Union)))
_Message = _sorted(_fields({"schema": _sorted(_Union)}))
_ERRORS = _set_of(_sorted(_fields({"name": _Word})), order=lambda error: error["name"])
_ENDPOINT = {"parameters": _sorted(_Params), "input": _Body, "errors": _ERRORS}

_GRANTED = dict.fromkeys(GRANT_LISTS, _STRINGS)
_Permission: Any = _schema("permission", {"resource": str}, aud=str, inheritAud=bool, **_GRANTED)
# Unknown keys stay: they may narrow the grant, so a reader must not ignore them.
_Permission.__pydantic_config__ = _STRICT | ConfigDict(extra="allow")
_FEW_GRANTS = _expect(
    f"at most {MAX_GRANTS:,} combinations of action, collection and lxm",
    lambda permission: prod(len(permission.get(key) or "*") for key in GRANT_LISTS) <= MAX_GRANTS,
)
_PERMISSIONS = {"permissions": _set_of(Annotated[_Permission, _FEW_GRANTS, _SORTED], json.dumps)}
_TRANSLATIONS = dict.fromkeys(("title:lang", "detail:lang"), Annotated[dict[str, str], _SORTED])

_Definition: Any = _one_of(
    _Data
    | _schema("token")
    | _schema("record", {"key": _Key, "record": _sorted(_Object)})
    | _schema("query", output=_Body, **_ENDPOINT)
    | _schema("procedure", output=_Body, **_ENDPOINT)
    | _schema("subscription", {"message": _Message}, **_ENDPOINT)
    | _schema("permission-set", _PERMISSIONS, title=str, detail=str, **_TRANSLATIONS)
)
_Document = _fields(
    {
        "lexicon": Annotated[int, _expect("language version 1", lambda version: version == 1)],
        "id": Annotated[str, _expect("an NSID", is_nsid)],
        "defs": Annotated[dict[_Name, _Definition], _SORTED],
    }
)
DOCUMENT: TypeAdapter[Any] = TypeAdapter(_sorted(_Document))
"""Reads a parsed lexicon file. The validation context is the lexicon's NSID."""
