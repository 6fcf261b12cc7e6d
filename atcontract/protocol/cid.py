"""Content identifiers, version 1."""

from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from typing import Self

from libipld import decode_multibase, encode_multibase

from atcontract.protocol.errors import ProtocolError
from atcontract.protocol.limits import MAX_CID_BYTES
from atcontract.protocol.text import shorten

# Version, codec, hash function and digest length: what precedes the digest in a blessed CID.
DAG_CBOR_PREFIX = b"\x01\x71\x12\x20"
RAW_PREFIX = b"\x01\x55\x12\x20"


@dataclass(frozen=True, slots=True, order=True, repr=False)
class Cid:
    """A content identifier. `parse` and `from_bytes` validate; `Cid(binary)` does not."""

    binary: bytes

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read the one text form that the protocol allows: `b`, then lower-case base32."""
        with suppress(ValueError):
            if isinstance(text, str) and text.startswith("b") and len(text) <= 2 * MAX_CID_BYTES:
                cid = cls.from_bytes(decode_multibase(text)[1])
                if str(cid) == text:
                    return cid
        raise ProtocolError("DATA-13", f"{shorten(repr(text), 80)} is not a base32 CIDv1")

    @classmethod
    def from_bytes(cls, binary: bytes) -> Self:
        if binary_length(binary) != len(binary):
            raise ProtocolError("DATA-12", "a binary CID has bytes after its digest")
        return cls(binary)

    @classmethod
    def for_cbor(cls, block: bytes) -> Self:
        """The CID of an encoded commit, tree node or record."""
        return cls(DAG_CBOR_PREFIX + sha256(block).digest())

    @classmethod
    def for_raw(cls, content: bytes) -> Self:
        """The CID of a blob."""
        return cls(RAW_PREFIX + sha256(content).digest())

    @property
    def is_blessed_cbor(self) -> bool:
        return self.binary.startswith(DAG_CBOR_PREFIX)

    def __str__(self) -> str:
        return encode_multibase("b", self.binary)

    def __repr__(self) -> str:
        return f"Cid({self})"


def binary_length(data: bytes) -> int:
    """The length of the binary CID that `data` starts with."""
    if data[:1] != b"\x01":
        raise ProtocolError("DATA-12", "a binary CID does not start with version 1")
    position = 1
    for _field in ("codec", "hash function", "digest length"):
        value, position = read_varint(data, position, "DATA-12")
    if position + value > min(len(data), MAX_CID_BYTES):
        raise ProtocolError("DATA-12", f"a binary CID lacks the {value}-byte digest it announces")
    return position + value


def read_varint(data: bytes, position: int, rule: str) -> tuple[int, int]:
    """An unsigned LEB128 number in its shortest form, and the position after it."""
    value = 0
    for index, byte in enumerate(data[position : position + 9]):
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            if index and not byte:
                break
            return value, position + index + 1
    raise ProtocolError(rule, "a varint is unfinished, padded or over nine bytes long")


def write_varint(value: int) -> bytes:
    encoded = bytearray()
    while value >= 0x80:
        encoded.append(value & 0x7F | 0x80)
        value >>= 7
    encoded.append(value)
    return bytes(encoded)
