"""The variants on both sides of a single value's constraints."""

from collections.abc import Iterator
from itertools import count
from typing import Any

from atcontract.codegen.compile.variants_samples import (
    Schema,
    fits,
    fitted,
    graphemes_for,
    size_for,
)
from atcontract.runner.contracts import values
from atcontract.runner.contracts import variants as v
from atcontract.runner.contracts.variants import Kind, Variant

_TEXT_LIMITS = {
    "minLength": (v.at_min_length, v.below_min_length, -1),
    "maxLength": (v.at_max_length, v.above_max_length, 1),
    "minGraphemes": (v.at_min_graphemes, v.below_min_graphemes, -1),
    "maxGraphemes": (v.at_max_graphemes, v.above_max_graphemes, 1),
}
_LIMITS = {
    "integer": {
        "minimum": (v.at_minimum, v.below_minimum),
        "maximum": (v.at_maximum, v.above_maximum),
    },
    "bytes": {
        "minLength": (v.at_min_bytes, v.below_min_bytes),
        "maxLength": (v.at_max_bytes, v.above_max_bytes),
    },
    "array": {
        "minLength": (v.at_min_items, v.below_min_items),
        "maxLength": (v.at_max_items, v.above_max_items),
    },
    "blob": {"maxSize": (v.at_max_size, v.above_max_size)},
}


def constraint_variants(schema: Schema, path: str, *, in_url: bool) -> Iterator[Variant]:
    for variant in (*_listed(schema, path), *_limits(schema, path), *_text(schema, path)):
        if not (in_url and _vanishes(variant)):
            yield variant
    if schema["type"] == "boolean" and in_url and "const" not in schema:
        yield v.boolean(path, True)
    if schema["type"] == "blob" and schema.get("accept"):
        yield from (v.accepted_mime(path, pattern) for pattern in schema["accept"])
        if "*/*" not in schema["accept"]:
            yield v.unaccepted_mime(path, "example/unlisted")


def _vanishes(variant: Variant) -> bool:
    """An empty list is absent from a URL, and a server may take an empty string to be."""
    if variant.kind not in v.SIZED:
        return variant.constraint == ("",)
    return variant.constraint[0] <= 1 and not variant.edited([None])


def _listed(schema: Schema, path: str) -> Iterator[Variant]:
    if "default" in schema:
        yield v.at_default(path, schema["default"])
    if "const" in schema:
        yield v.at_const(path, schema["const"])
        yield v.not_const(path, _other_than(schema, [schema["const"]]))
    if "enum" in schema:
        yield from (v.in_enum(path, value) for value in schema["enum"])
        yield v.not_in_enum(path, _other_than(schema, schema["enum"]))
    elif schema.get("knownValues"):
        yield from (v.known_value(path, value) for value in schema["knownValues"])
        word = values.VALID_FORMATS.get(schema.get("format", ""), "unlisted")
        yield v.unknown_value(path, fitted(schema, word))


def _other_than(schema: Schema, listed: list[Any]) -> Any:
    if schema["type"] == "boolean":
        return not listed[0]
    if schema["type"] == "integer":
        return max(listed, default=0) + 1
    return next(word for n in count() if (word := "unlisted" + "-" * n) not in listed)


def _limits(schema: Schema, path: str) -> Iterator[Variant]:
    for keyword, (at, beyond) in _LIMITS.get(schema["type"], {}).items():
        if keyword not in schema:
            continue
        if not _closed(schema):
            yield at(path, schema[keyword])
        if keyword != "minLength" or schema[keyword] > 0:
            yield beyond(path, schema[keyword])


def _text(schema: Schema, path: str) -> Iterator[Variant]:
    if schema["type"] != "string":
        return
    if schema.get("format") in values.INVALID_FORMATS:
        yield v.bad_format(path, schema["format"])
    for keyword, (at, beyond, step) in _TEXT_LIMITS.items():
        if keyword not in schema:
            continue
        variant, reachable = _sized(at, schema, path, keyword, 0)
        if reachable and not _closed(schema):
            yield variant
        if schema[keyword] + step >= 0:
            yield _sized(beyond, schema, path, keyword, step)[0]


def _sized(kind: Kind, schema: Schema, path: str, keyword: str, step: int) -> tuple[Variant, bool]:
    """The variant `step` from a limit, and whether its text satisfies the whole schema."""
    limit = schema[keyword]
    length = limit + step
    if "format" in schema:
        shortest = values.STRETCHABLE_FORMATS.get(schema["format"])
        longest = {"record-key": 512, "did": 2048}.get(schema["format"], 8000)
        stretches = shortest is not None and len(shortest) <= length <= longest
        valid = stretches and fits(schema, length, length)
        return kind(path, limit, format=schema["format"]), valid
    if keyword.endswith("Length"):
        size, graphemes = length, graphemes_for(schema, length)
        detail = {} if graphemes == values.usual_graphemes(size) else {"graphemes": graphemes}
    else:
        size, graphemes = size_for(schema, length), length
        detail = {} if size == values.usual_size(graphemes) else {"size": size}
    return kind(path, limit, **detail), fits(schema, size, graphemes)


def _closed(schema: Schema) -> bool:
    """Whether only listed values are valid, so that a limit itself may not be."""
    return "const" in schema or "enum" in schema
