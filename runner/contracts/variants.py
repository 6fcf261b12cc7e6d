"""The vocabulary of generated contracts. A variant is one edit to a valid request.

A path leads to the edited value: `writes/0/#create/rkey` is the field `rkey` of the first item
of `writes`, when that item is the union member `#create`. A procedure's query parameters start
with `?`. Profiles waive variants by id, so neither a kind's name nor the path syntax may change.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from atcontract.runner.contracts import values

ABSENT: Any = object()
"""What an edit returns to remove the value."""

UNLISTED_TYPE = "com.example.unlisted#member"

_WRONG_TYPES = {"string": 1, "integer": "many", "boolean": "maybe"}


@dataclass(frozen=True, eq=False)
class Kind:
    """A kind of variant. Calling it with a path and the lexicon's constraint makes a variant."""

    name: str
    valid: bool
    situation: str
    edit: Callable[..., Any] | None = None
    """From the value at the path and the constraint to the value to send."""

    @property
    def label(self) -> str:
        return self.name.replace("_", "-")

    def __call__(self, path: str = "", *constraint: Any, **detail: Any) -> "Variant":
        return Variant(self, path, constraint, detail)


@dataclass(frozen=True, eq=False)
class Variant:
    kind: Kind
    path: str
    constraint: tuple[Any, ...]
    detail: Mapping[str, Any]

    @property
    def id(self) -> str:
        """Such as `above-maximum.limit`. It outlives a change of the limit itself."""
        if self.kind is declared_error:
            return f"error.{self.detail['name']}"
        name = self.kind.label
        value = f"={quote(str(self.constraint[0]), '/#')}" if self.kind in ONE_PER_VALUE else ""
        return f"{name}.{self.path}{value}" if self.path else name

    @property
    def statement(self) -> str:
        if self.kind is declared_error:
            return f"The declared error {self.detail['name']} is given in its situation."
        subject = f"`{self.path}`" if self.path else "the body"
        situation = self.kind.situation.format(*self.constraint, path=subject)
        return f"A request {situation} is {'accepted' if self.kind.valid else 'refused'}."

    def edited(self, value: Any) -> Any:
        edit = self.kind.edit
        return value if edit is None else edit(value, *self.constraint, **self.detail)


def _set(_: Any, value: Any) -> Any:
    return value


def _number(step: int) -> Callable[..., int]:
    return lambda _, limit: limit + step


def _length(step: int) -> Callable[..., str]:
    return lambda _, limit, **detail: values.text(limit + step, **detail)


def _graphemes(step: int) -> Callable[..., str]:
    def edit(_: str, limit: int, size: int | None = None, format: str | None = None) -> str:
        count = limit + step
        if format is not None:
            return values.text(count, format=format)
        return values.text(values.usual_size(count) if size is None else size, count)

    return edit


def _bytes(step: int) -> Callable[..., dict[str, str]]:
    return lambda _, limit: values.json_bytes(limit + step)


def _items(step: int) -> Callable[..., list[Any]]:
    return lambda items, limit: items[:1] * (limit + step)


def _blob_size(step: int) -> Callable[..., dict[str, Any]]:
    return lambda blob, limit: blob | {"size": limit + step}


def _mime_type(blob: dict[str, Any], pattern: str) -> dict[str, Any]:
    return blob | {"mimeType": values.concrete_mime_type(pattern)}


def _untyped(member: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in member.items() if key != "$type"}


def _unlisted_member(_: Any) -> dict[str, Any]:
    return {"$type": UNLISTED_TYPE}


# These four carry a sample, which stands in where the endpoint's note has no live value.
only_required = Kind("only_required", True, "with only what is required")
optional = Kind("optional", True, "with the optional {path}")
item = Kind("item", True, "with the item {path}")
member = Kind("member", True, "with the union member {path}")

unknown_field = Kind("unknown_field", True, "with {path}, which no lexicon defines,", _set)
boolean = Kind("boolean", True, "with {path} set to {0}", _set)
nullable = Kind("nullable", True, "with null for {path}", lambda _: None)
at_default = Kind("at_default", True, "with {path} at its default, {0!r},", _set)
at_const = Kind("at_const", True, "with {path} at its constant, {0!r},", _set)
in_enum = Kind("in_enum", True, "with {path} set to {0!r}", _set)
known_value = Kind("known_value", True, "with {path} set to the known value {0!r}", _set)
unknown_value = Kind("unknown_value", True, "with {path} outside its known values", _set)
unknown_member = Kind("unknown_member", True, "with a new member in {path}", _unlisted_member)
at_minimum = Kind("at_minimum", True, "with {path} at its minimum, {0},", _number(0))
at_maximum = Kind("at_maximum", True, "with {path} at its maximum, {0},", _number(0))
at_min_length = Kind("at_min_length", True, "with {0} UTF-8 bytes in {path}", _length(0))
at_max_length = Kind("at_max_length", True, "with {0} UTF-8 bytes in {path}", _length(0))
at_min_graphemes = Kind("at_min_graphemes", True, "with {0} graphemes in {path}", _graphemes(0))
at_max_graphemes = Kind("at_max_graphemes", True, "with {0} graphemes in {path}", _graphemes(0))
at_min_bytes = Kind("at_min_bytes", True, "with {0} bytes in {path}", _bytes(0))
at_max_bytes = Kind("at_max_bytes", True, "with {0} bytes in {path}", _bytes(0))
at_min_items = Kind("at_min_items", True, "with {0} items in {path}", _items(0))
at_max_items = Kind("at_max_items", True, "with {0} items in {path}", _items(0))
at_max_size = Kind("at_max_size", True, "with a blob of {0} bytes in {path}", _blob_size(0))
accepted_mime = Kind("accepted_mime", True, "with a blob of type {0} in {path}", _mime_type)

missing = Kind("missing", False, "without {path}", lambda _: ABSENT)
null = Kind("null", False, "with null for {path}", lambda _: None)
wrong_type = Kind(
    "wrong_type", False, "in which {path} is no {0}", lambda _, type: _WRONG_TYPES.get(type, "text")
)
fraction = Kind("fraction", False, "with a fraction for {path}", lambda number: number + 0.5)
bad_format = Kind(
    "bad_format", False, "in which {path} is no {0}", lambda _, name: values.INVALID_FORMATS[name]
)
not_const = Kind("not_const", False, "with {path} other than its constant", _set)
not_in_enum = Kind("not_in_enum", False, "with {path} outside its enum", _set)
untyped = Kind("untyped", False, "without a $type in {path}", _untyped)
unlisted_member = Kind("unlisted_member", False, "with a foreign type in {path}", _unlisted_member)
below_minimum = Kind("below_minimum", False, "with {path} below {0}", _number(-1))
above_maximum = Kind("above_maximum", False, "with {path} above {0}", _number(1))
below_min_length = Kind("below_min_length", False, "with {path} under {0} UTF-8 bytes", _length(-1))
above_max_length = Kind("above_max_length", False, "with {path} over {0} UTF-8 bytes", _length(1))
below_min_graphemes = Kind(
    "below_min_graphemes", False, "with {path} under {0} graphemes", _graphemes(-1)
)
above_max_graphemes = Kind(
    "above_max_graphemes", False, "with {path} over {0} graphemes", _graphemes(1)
)
below_min_bytes = Kind("below_min_bytes", False, "with {path} under {0} bytes", _bytes(-1))
above_max_bytes = Kind("above_max_bytes", False, "with {path} over {0} bytes", _bytes(1))
below_min_items = Kind("below_min_items", False, "with {path} under {0} items", _items(-1))
above_max_items = Kind("above_max_items", False, "with {path} over {0} items", _items(1))
above_max_size = Kind("above_max_size", False, "with {path} over {0} bytes", _blob_size(1))
unaccepted_mime = Kind("unaccepted_mime", False, "with a blob of type {0} in {path}", _mime_type)

# These leave the data alone and change how it is sent.
wrong_method = Kind("wrong_method", False, "with the wrong HTTP method")
wrong_content_type = Kind("wrong_content_type", False, "with the wrong content type")
malformed_json = Kind("malformed_json", False, "with malformed JSON")
missing_body = Kind("missing_body", False, "without a body")
no_credentials = Kind("no_credentials", False, "without credentials")
bad_credentials = Kind("bad_credentials", False, "with false credentials")

# This one comes from an endpoint's note: only a person knows what causes a declared error.
declared_error = Kind("declared_error", False, "", lambda _, value, name: value)

SAMPLED = frozenset({only_required, optional, item, member})
CREDENTIALS = frozenset({no_credentials, bad_credentials})
ONE_PER_VALUE = frozenset({boolean, in_enum, known_value, accepted_mime})
OF_ITEMS = frozenset({at_min_items, at_max_items, below_min_items, above_max_items})
SIZED = OF_ITEMS | {
    *(at_min_length, at_max_length, below_min_length, above_max_length),
    *(at_min_graphemes, at_max_graphemes, below_min_graphemes, above_max_graphemes),
    *(at_min_bytes, at_max_bytes, below_min_bytes, above_max_bytes),
}
"""Their constraint is the size of the value that they send."""
