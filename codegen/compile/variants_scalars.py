"""The variants on both sides of a single value's constraints."""

from collections.abc import Iterator
from itertools import count
from typing import Any

from atcontract.codegen.compile import variants_samples as samples
from atcontract.codegen.read.document import Node
from atcontract.runner.contracts import values
from atcontract.runner.contracts import variants as v
from atcontract.runner.contracts.variants import Variant, VariantKind

# For each type and keyword, the kinds at the limit and past it.
_LIMITS = {
    ("string", "minLength"): (v.at_min_length, v.below_min_length),
    ("string", "maxLength"): (v.at_max_length, v.above_max_length),
    ("string", "minGraphemes"): (v.at_min_graphemes, v.below_min_graphemes),
    ("string", "maxGraphemes"): (v.at_max_graphemes, v.above_max_graphemes),
    ("integer", "minimum"): (v.at_minimum, v.below_minimum),
    ("integer", "maximum"): (v.at_maximum, v.above_maximum),
    ("bytes", "minLength"): (v.at_min_bytes, v.below_min_bytes),
    ("bytes", "maxLength"): (v.at_max_bytes, v.above_max_bytes),
    ("array", "minLength"): (v.at_min_items, v.below_min_items),
    ("array", "maxLength"): (v.at_max_items, v.above_max_items),
    ("blob", "maxSize"): (v.at_max_size, v.above_max_size),
}


def constraint_variants(schema: Node, path: str, *, in_url: bool) -> Iterator[Variant]:
    for variant in (*_listed(schema, path), *_limits(schema, path)):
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


def _listed(schema: Node, path: str) -> Iterator[Variant]:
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
        yield v.unknown_value(path, samples.fitted(schema, word))
    if schema.get("format") in values.INVALID_FORMATS:
        yield v.bad_format(path, schema["format"])


def _other_than(schema: Node, listed: list[Any]) -> Any:
    if schema["type"] == "boolean":
        return not listed[0]
    if schema["type"] == "integer":
        return max(listed, default=0) + 1
    return next(word for n in count() if (word := "unlisted" + "-" * n) not in listed)


def _limits(schema: Node, path: str) -> Iterator[Variant]:
    for (type_, keyword), (at, past) in _LIMITS.items():
        if type_ != schema["type"] or keyword not in schema:
            continue
        step = 1 if keyword.startswith("max") else -1
        variant, reachable = _sized(at, schema, path, keyword, 0)
        # Where only listed values are valid, the limit itself may not be.
        if reachable and "const" not in schema and "enum" not in schema:
            yield variant
        if type_ == "integer" or schema[keyword] + step >= 0:
            yield _sized(past, schema, path, keyword, step)[0]


def _sized(
    kind: VariantKind, schema: Node, path: str, keyword: str, step: int
) -> tuple[Variant, bool]:
    """The variant `step` from a limit, and whether its text satisfies the whole schema."""
    limit = schema[keyword]
    length = limit + step
    if schema["type"] != "string":
        return kind(path, limit), True
    if "format" in schema:
        shortest = values.STRETCHABLE_FORMATS.get(schema["format"])
        longest = {"record-key": 512, "did": 2048}.get(schema["format"], 8000)
        stretches = shortest is not None and len(shortest) <= length <= longest
        valid = stretches and samples.fits(schema, length, length)
        return kind(path, limit, format=schema["format"]), valid
    if keyword.endswith("Length"):
        size, graphemes = length, samples.graphemes_for(schema, length)
        detail = {} if graphemes == values.usual_graphemes(size) else {"graphemes": graphemes}
    else:
        size, graphemes = samples.size_for(schema, length), length
        detail = {} if size == values.usual_size(graphemes) else {"size": size}
    return kind(path, limit, **detail), samples.fits(schema, size, graphemes)
