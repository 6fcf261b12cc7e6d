"""The vocabulary of generated contracts. A variant is one edit to a valid request.

A path leads to the edited value: `writes/0/#create/rkey` is the field `rkey` of the first item
of `writes`, when that item is the union member `#create`. A procedure's query parameters start
with `?`. Profiles waive variants by id, so neither a kind's name nor the path syntax may change.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any
from urllib.parse import quote

from atcontract.runner.contracts import values

ABSENT: Any = object()
"""What an edit returns to remove the value."""

UNLISTED_TYPE = "com.example.unlisted#member"

Edit = Callable[..., Any]


@dataclass(frozen=True, eq=False)
class VariantKind:
    """A kind of variant. Calling it with a path and the lexicon's constraint makes a variant."""

    valid: bool
    name: str
    situation: str
    edit: Edit | None = None
    """From the value at the path and the constraint to the value to send."""

    @property
    def label(self) -> str:
        return self.name.replace("_", "-")

    def __call__(self, path: str = "", *constraint: Any, **detail: Any) -> "Variant":
        return Variant(self, path, constraint, detail)


@dataclass(frozen=True, eq=False)
class Variant:
    """One edit to a valid request, which makes one expectation."""

    kind: VariantKind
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


_valid = partial(VariantKind, True)
_invalid = partial(VariantKind, False)


def _limit(name: str, unit: str, edit: Edit) -> tuple[VariantKind, VariantKind]:
    """The kinds at a limit and one past it. `edit` makes a value of a given size."""
    step, side = (1, "above") if name.startswith("max") else (-1, "below")

    def past(value: Any, limit: int, **detail: Any) -> Any:
        return edit(value, limit + step, **detail)

    return (
        _valid(f"at_{name}", f"with {{path}} at its {name[:3]}imum of {{0}}{unit}", edit),
        _invalid(f"{side}_{name}", f"with {{path}} {side} {{0}}{unit}", past),
    )


def _set(_: Any, value: Any) -> Any:
    return value


def _length(_: str, size: int, **detail: Any) -> str:
    return values.text(size, **detail)


def _graphemes(_: str, count: int, size: int | None = None, format: str | None = None) -> str:
    if format is not None:
        return values.text(count, format=format)
    return values.text(values.usual_size(count) if size is None else size, count)


def _bytes(_: Any, size: int) -> dict[str, str]:
    return values.json_bytes(size)


def _items(items: list[Any], count: int) -> list[Any]:
    return items[:1] * count


def _mime_type(blob: dict[str, Any], pattern: str) -> dict[str, Any]:
    return blob | {"mimeType": values.concrete_mime_type(pattern)}


def _other_type(_: Any, type: str) -> Any:
    return {"string": 1, "integer": "many", "boolean": "maybe"}.get(type, "text")


def _untyped(member: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in member.items() if key != "$type"}


def _unlisted_member(_: Any) -> dict[str, Any]:
    return {"$type": UNLISTED_TYPE}


# These four carry a sample, which stands in where the endpoint's note has no live value.
only_required = _valid("only_required", "with only what is required")
optional = _valid("optional", "with the optional {path}")
item = _valid("item", "with the item {path}")
member = _valid("member", "with the union member {path}")

unknown_field = _valid("unknown_field", "with {path}, which no lexicon defines,", _set)
boolean = _valid("boolean", "with {path} set to {0}", _set)
nullable = _valid("nullable", "with null for {path}", lambda _: None)
at_default = _valid("at_default", "with {path} at its default, {0!r},", _set)
at_const = _valid("at_const", "with {path} at its constant, {0!r},", _set)
in_enum = _valid("in_enum", "with {path} set to {0!r}", _set)
known_value = _valid("known_value", "with {path} set to the known value {0!r}", _set)
unknown_value = _valid("unknown_value", "with {path} outside its known values", _set)
unknown_member = _valid("unknown_member", "with a new member in {path}", _unlisted_member)
accepted_mime = _valid("accepted_mime", "with a blob of type {0} in {path}", _mime_type)

missing = _invalid("missing", "without {path}", lambda _: ABSENT)
null = _invalid("null", "with null for {path}", lambda _: None)
wrong_type = _invalid("wrong_type", "in which {path} is not of type {0}", _other_type)
fraction = _invalid("fraction", "with a fraction for {path}", lambda number: number + 0.5)
bad_format = _invalid(
    "bad_format", "with an invalid {0} in {path}", lambda _, name: values.INVALID_FORMATS[name]
)
not_const = _invalid("not_const", "with {path} other than its constant", _set)
not_in_enum = _invalid("not_in_enum", "with {path} outside its enum", _set)
untyped = _invalid("untyped", "without a $type in {path}", _untyped)
unlisted_member = _invalid("unlisted_member", "with an unlisted type in {path}", _unlisted_member)
unaccepted_mime = _invalid("unaccepted_mime", "with a blob of type {0} in {path}", _mime_type)

at_minimum, below_minimum = _limit("minimum", "", _set)
at_maximum, above_maximum = _limit("maximum", "", _set)
at_min_length, below_min_length = _limit("min_length", " UTF-8 bytes", _length)
at_max_length, above_max_length = _limit("max_length", " UTF-8 bytes", _length)
at_min_graphemes, below_min_graphemes = _limit("min_graphemes", " graphemes", _graphemes)
at_max_graphemes, above_max_graphemes = _limit("max_graphemes", " graphemes", _graphemes)
at_min_bytes, below_min_bytes = _limit("min_bytes", " bytes", _bytes)
at_max_bytes, above_max_bytes = _limit("max_bytes", " bytes", _bytes)
at_min_items, below_min_items = _limit("min_items", " items", _items)
at_max_items, above_max_items = _limit("max_items", " items", _items)
at_max_size, above_max_size = _limit("max_size", " bytes", lambda blob, size: blob | {"size": size})

# These leave the data alone and change how it is sent.
wrong_method = _invalid("wrong_method", "with the wrong HTTP method")
wrong_content_type = _invalid("wrong_content_type", "with the wrong content type")
malformed_json = _invalid("malformed_json", "with malformed JSON")
missing_body = _invalid("missing_body", "without a body")
no_credentials = _invalid("no_credentials", "without credentials")
bad_credentials = _invalid("bad_credentials", "with invalid credentials")

# This one comes from an endpoint's note, as a lexicon does not say what causes its errors.
declared_error = _invalid("declared_error", "", lambda _, value, name: value)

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
