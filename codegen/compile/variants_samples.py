"""The least value that satisfies a schema, and text that fits a string's limits."""

from typing import Any

from atcontract.codegen.read.document import Node
from atcontract.codegen.read.lexicons import Lexicons, resolve
from atcontract.protocol.errors import InputError
from atcontract.runner.contracts import values

Refs = tuple[str, ...]

MAX_SAMPLE_SIZE = 10_000
_RAW_CID = "bafkreihdwdcefgh4dqkjv67uzcmw7ojee6xedzdetojuzjevtenxquvyku"


class NoSample(InputError):
    """The schema requires a value that cannot be written down."""


def sample(lexicons: Lexicons, schema: Node, within: Refs = ()) -> Any:
    """`within` holds the refs being expanded, so that a cycle is noticed."""
    if "const" in schema:
        return schema["const"]
    if schema.get("enum"):
        return schema["enum"][0]
    match schema["type"]:
        case "ref":
            return _referenced(lexicons, schema["ref"], within)
        case "union":
            return _first_member(lexicons, schema, within)
        case "object" | "params":
            return {
                name: field_sample(lexicons, schema["properties"][name], schema, within)
                for name in schema.get("required", ())
            }
        case "array":
            count = _least(schema, "minLength")
            return [sample(lexicons, schema["items"], within)] * count if count else []
        case "string":
            return _string(schema)
        case "integer":
            return clamp(1, schema.get("minimum"), schema.get("maximum"))
        case "boolean":
            return False
        case "bytes":
            return values.json_bytes(_least(schema, "minLength"))
        case "cid-link":
            return {"$link": values.VALID_FORMATS["cid"]}
        case "blob":
            mime_type = values.concrete_mime_type((schema.get("accept") or ["*/*"])[0])
            return {"$type": "blob", "ref": {"$link": _RAW_CID}, "mimeType": mime_type, "size": 1}
        case _:
            return {}


def member_sample(lexicons: Lexicons, ref: str, within: Refs = ()) -> dict[str, Any]:
    return {"$type": ref.removesuffix("#main"), **_referenced(lexicons, ref, within)}


def graphemes_for(schema: Node, size: int) -> int:
    """How many graphemes a string of `size` bytes should have, to break no other limit."""
    usual = values.usual_graphemes(size)
    count = clamp(usual, schema.get("minGraphemes"), schema.get("maxGraphemes"))
    return clamp(count, 1, size)


def size_for(schema: Node, graphemes: int) -> int:
    """How many bytes a string of so many graphemes should have, to break no other limit."""
    size = clamp(values.usual_size(graphemes), schema.get("minLength"), schema.get("maxLength"))
    return max(size, graphemes) if graphemes else 0


def fits(schema: Node, size: int, graphemes: int) -> bool:
    """Whether a string so long is within all four of the schema's limits."""
    return size == clamp(size, schema.get("minLength"), schema.get("maxLength")) and (
        graphemes == clamp(graphemes, schema.get("minGraphemes"), schema.get("maxGraphemes"))
    )


def fitted(schema: Node, word: str) -> str:
    """`word`, which is ASCII, or else the nearest text that is within the schema's limits."""
    if fits(schema, len(word), len(word)):
        return word
    least = max(_least(schema, "minLength"), _least(schema, "minGraphemes"))
    size = clamp(len(word), least, schema.get("maxLength"))
    if "format" in schema:
        return values.text(size, format=schema["format"])
    return values.text(size, clamp(size, None, schema.get("maxGraphemes")))


def clamp(number: int, low: int | None, high: int | None) -> int:
    number = number if low is None else max(number, low)
    return number if high is None else min(number, high)


def field_sample(lexicons: Lexicons, schema: Node, owner: Node, within: Refs = ()) -> Any:
    if owner["type"] == "params" and schema["type"] == "array":
        # A URL cannot carry an empty list.
        schema = schema | {"minLength": max(1, schema.get("minLength", 0))}
    return sample(lexicons, schema, within)


def _referenced(lexicons: Lexicons, ref: str, within: Refs) -> Any:
    if ref in within:
        raise NoSample(f"{ref} requires itself without end. Make a field on that cycle optional.")
    target = resolve(lexicons, ref)
    if target["type"] == "record":
        fields = sample(lexicons, target["record"], (*within, ref))
        return {"$type": ref.removesuffix("#main"), **fields}
    return sample(lexicons, target, (*within, ref))


def _first_member(lexicons: Lexicons, union: Node, within: Refs) -> dict[str, Any]:
    for ref in union["refs"]:
        try:
            return member_sample(lexicons, ref, within)
        except NoSample:
            if union.get("closed") and ref == union["refs"][-1]:
                raise
    return {"$type": "com.example.unlisted"}


def _string(schema: Node) -> str:
    if schema.get("knownValues"):
        return str(schema["knownValues"][0])
    return fitted(schema, values.VALID_FORMATS.get(schema.get("format", ""), "text"))


def _least(schema: Node, bound: str) -> int:
    least: int = schema.get(bound, 0)
    if least > MAX_SAMPLE_SIZE:
        raise NoSample(f"A {bound} of {least} is above the limit of {MAX_SAMPLE_SIZE}.")
    return least
