"""DRISL-CBOR as atproto uses it: one encoding for each value, no floats, links as `Cid`."""

import io
from collections.abc import Callable, Iterable
from typing import Any

import cbor2

from atcontract.protocol.cid import Cid
from atcontract.protocol.errors import ProtocolError
from atcontract.protocol.limits import MAX_CBOR_BYTES, MAX_CONTAINERS, MAX_NESTING, LimitError

_LINK_TAG = 42
# The bytes that cannot start a list or a map.
_OPEN_NOTHING = bytes([*range(0x80), *range(0xC0, 0x100)])


def encode(value: Any) -> bytes:
    """The canonical encoding of `value`, which must hold only the data model's types."""
    check_types([value])
    try:
        # With `default=`, cbor2 would first import every other type that it knows: 15 ms.
        return cbor2.dumps(value, canonical=True, encoders={Cid: _encode_link})
    except UnicodeEncodeError:
        raise ProtocolError("DATA-01", "a string holds a lone surrogate") from None


def decode(data: bytes) -> Any:
    """The value of which `data` is the canonical encoding."""
    value, length = decode_first(data)
    if length != len(data):
        raise ProtocolError("DATA-01", f"{len(data) - length} bytes follow the CBOR value")
    return value


def decode_first(data: bytes) -> tuple[Any, int]:
    """The first value in `data`, and its length in bytes."""
    value = parse(data)
    canonical = encode(value)
    if not data.startswith(canonical):
        offset = next(i for i, byte in enumerate(canonical) if data[i : i + 1] != bytes([byte]))
        raise ProtocolError(
            "DATA-01",
            f"CBOR is not canonical at byte {offset}: map keys are out of order, "
            "or a number or length is not in its shortest form",
        )
    return value, len(canonical)


def parse(data: bytes) -> Any:
    """The first value in `data`, even if it is not canonical or holds floats."""
    if len(data) > MAX_CBOR_BYTES:
        raise LimitError("DATA-01", f"CBOR of {len(data):,} bytes is over {MAX_CBOR_BYTES:,}")
    if len(data) > MAX_CONTAINERS and len(data.translate(None, _OPEN_NOTHING)) > MAX_CONTAINERS:
        raise LimitError("DATA-01", f"CBOR may hold over {MAX_CONTAINERS:,} lists and maps")
    decoder = cbor2.CBORDecoder(
        io.BytesIO(data),
        semantic_decoders=_TAGS,
        max_depth=MAX_NESTING + 2,
        allow_indefinite=False,
        allow_duplicate_keys=False,
        strict_hashable_types=True,
    )
    try:
        return decoder.decode()
    except cbor2.CBORDecodeError as problem:
        if isinstance(problem.__cause__, ProtocolError):
            raise problem.__cause__ from None
        if "nesting depth" in str(problem):
            raise too_deep() from None
        raise ProtocolError("DATA-01", f"malformed CBOR: {str(problem)[:200]}") from None


def too_deep() -> LimitError:
    return LimitError("DATA-01", f"data is nested more than {MAX_NESTING} levels deep")


def check_types(values: Iterable[Any], depth: int = 0) -> None:
    """Refuse floats, integers past 64 bits, keys that are not strings, and foreign types."""
    if depth > MAX_NESTING:
        raise too_deep()
    for value in values:
        if value is None or isinstance(value, (str, bytes, Cid)):
            continue
        if isinstance(value, dict):
            for key in value:
                if not isinstance(key, str):
                    raise ProtocolError("DATA-01", "a map key is not a string")
            check_types(value.values(), depth + 1)
        elif isinstance(value, list):
            check_types(value, depth + 1)
        elif isinstance(value, int):
            if not -(2**63) <= value < 2**63:
                raise ProtocolError("DATA-03", "an integer is outside the signed 64-bit range")
        elif isinstance(value, float):
            raise ProtocolError("DATA-02", f"the float {value} is not in the data model")
        else:
            raise ProtocolError("DATA-01", f"{type(value).__name__} is not in the data model")


def _encode_link(encoder: cbor2.CBOREncoder, link: Cid) -> None:
    encoder.encode_semantic(_LINK_TAG, b"\x00" + link.binary)


def _decode_link(content: Any, _immutable: bool) -> Cid:
    if not isinstance(content, bytes) or content[:1] != b"\x00":
        raise ProtocolError("DATA-12", "a link is not a byte string with a leading 0x00")
    return Cid.from_bytes(content[1:])


class _OnlyLinks(dict[int, Callable[[Any, bool], Any]]):
    """Refuses every other tag. By default cbor2 decodes costly ones, such as regexes."""

    def __missing__(self, tag: int) -> Callable[[Any, bool], Any]:
        def refuse(_content: Any, _immutable: bool) -> None:
            raise ProtocolError("DATA-01", f"CBOR tag {tag} is not in the data model")

        return refuse


_TAGS = _OnlyLinks({_LINK_TAG: _decode_link})
