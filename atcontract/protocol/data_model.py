"""The data model's own rules, and its JSON form.

In Python a link is a `Cid`, bytes are `bytes`, and a blob reference is a dict whose `ref` is a
`Cid`.
"""

import base64
from collections.abc import Iterator
from typing import Any

from atcontract.protocol.cbor import check_types, encode, too_deep
from atcontract.protocol.cid import Cid
from atcontract.protocol.errors import ProtocolError
from atcontract.protocol.limits import MAX_NESTING


def validate(value: Any) -> None:
    """Check that decoded data is an object that follows the data model at every depth."""
    if not isinstance(value, dict):
        raise ProtocolError("DATA-01", "the top level is not an object")
    check_types([value])
    for item in _objects(value):
        if "$type" in item:
            check_typed(item)


def from_json(value: Any, depth: int = 0) -> Any:
    """Turn parsed JSON's `$link` and `$bytes` objects into values. `validate` checks the rest."""
    if depth > MAX_NESTING:
        raise too_deep()
    if isinstance(value, list):
        return [from_json(item, depth + 1) for item in value]
    if isinstance(value, float) and value.is_integer():
        return int(value)  # JSON has one kind of number: 123.0 is 123.
    if not isinstance(value, dict):
        return value
    if "$link" in value:
        return Cid.parse(_sole_string(value, "$link", "DATA-06"))
    if "$bytes" in value:
        text = _sole_string(value, "$bytes", "DATA-07")
        try:
            return base64.b64decode(text + "=" * (-len(text) % 4), validate=True)
        except ValueError:
            raise ProtocolError("DATA-07", "a $bytes value is not standard base64") from None
    return {key: from_json(item, depth + 1) for key, item in value.items()}


def to_json(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: to_json(item) for key, item in value.items()}
    if isinstance(value, list):
        return [to_json(item) for item in value]
    if isinstance(value, Cid):
        return {"$link": str(value)}
    if isinstance(value, bytes):
        return {"$bytes": base64.b64encode(value).decode().rstrip("=")}
    return value


def cid_of(value: Any) -> Cid:
    """The CID of a value that is in its JSON form."""
    return Cid.for_cbor(encode(from_json(value)))


def blob_references(value: Any) -> Iterator[Cid]:
    """The blobs that decoded data refers to, in the present form or the legacy one."""
    for item in _objects(value):
        if item.get("$type") == "blob" and isinstance(item.get("ref"), Cid):
            yield item["ref"]
        elif item.keys() == {"cid", "mimeType"}:
            try:
                yield Cid.parse(item["cid"])
            except ProtocolError:
                continue  # Only a lexicon could say that this object was meant as a blob.


def _objects(value: Any) -> Iterator[dict[str, Any]]:
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, dict):
            yield item
            pending.extend(item.values())
        elif isinstance(item, list):
            pending.extend(item)


def check_typed(item: dict[str, Any]) -> None:
    """Check the $type of an object that has one, and a blob's fields."""
    if not isinstance(item["$type"], str) or not item["$type"]:
        raise ProtocolError("LEX-03", "a $type is empty or not a string")
    if item["$type"] != "blob":
        return
    ref, mime_type, size = item.get("ref"), item.get("mimeType"), item.get("size")
    # The data model wants the raw codec, but the interop vectors call other codecs valid.
    if not isinstance(ref, Cid):
        raise ProtocolError("DATA-09", "a blob's ref is not a link")
    if not isinstance(mime_type, str) or not mime_type:
        raise ProtocolError("DATA-09", "a blob's mimeType is missing or empty")
    # The data model wants a positive size, but the blob specification allows empty blobs.
    if type(size) is not int or size < 0:
        raise ProtocolError("DATA-09", "a blob's size is not a count of bytes")


def _sole_string(wrapper: dict[str, Any], key: str, rule: str) -> str:
    text = wrapper[key]
    if len(wrapper) != 1 or not isinstance(text, str):
        raise ProtocolError(rule, f"a {key} object must hold one string and nothing else")
    return text
