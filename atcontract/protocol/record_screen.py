"""A fast first pass over records, which accepts ordinary ones in bulk.

It never refuses a record. Any that it cannot accept goes to `strict_type`, which is many times
slower. libipld accepts bad number widths, floats and links, so those are looked for here.
"""

import re
from contextlib import suppress
from typing import Any

from libipld import decode_dag_cbor, encode_dag_cbor

from atcontract.protocol.cid import DAG_CBOR_PREFIX, RAW_PREFIX, Cid
from atcontract.protocol.data_model import check_typed
from atcontract.protocol.limits import MAX_NESTING
from atcontract.protocol.syntax import is_collection

# Narrower than the syntax of record keys, which cannot be `.` or `..`.
_RECORD_KEY = re.compile(r"/[\w:~-][\w.:~-]{0,511}+\n", re.ASCII)
# 0x3B alone is no sign of a negative number: it is also the length of every CID string.
_find_huge_negative = re.compile(rb"\x3b[\x80-\xff]").search


def plain_types(blocks: list[bytes]) -> list[str]:
    """The $type of each block that is surely a sound record, and "" for any other.

    libipld reserves room for every length that nested maps announce, so a malformed block could
    make it claim 500 MB. A large one must first have passed `cbor.parse`.
    """
    with suppress(ValueError, TypeError, KeyError, RecursionError):
        records = list(map(decode_dag_cbor, blocks))
        types = [record["$type"] for record in records]
        # The head of a list is its length's encoding, with another major type.
        count = encode_dag_cbor(len(blocks))
        joined = b"".join([bytes([count[0] | 0x80]), count[1:], *blocks])
        named = all(type(each) is str and is_collection(each) for each in set(types))
        if named and encode_dag_cbor(records) == joined:
            if max(map(len, blocks)) <= MAX_NESTING and _are_simple(joined, len(blocks)):
                return types
            return [record["$type"] if _is_plain(record, 1) else "" for record in records]
    return [""] * len(blocks)


def are_paths_of(keys: list[bytes], types: list[str]) -> bool:
    """Whether each tree key is surely its record's plain type, a slash and a valid record key."""
    *named, rest = _RECORD_KEY.split(b"\n".join(keys).decode("latin-1") + "\n")
    return not rest and named == types and all(types)


def _are_simple(joined: bytes, count: int) -> bool:
    """Whether the bytes alone rule out all that `_is_plain` looks for, as with likes or follows."""
    return not (
        0xD8 in joined  # a link
        or 0xFB in joined  # a float
        or 0x1B in joined  # an eight-byte integer
        or _find_huge_negative(joined)
        # A nested $type. `replace` is several times quicker than `count`.
        or len(joined) - len(joined.replace(b"$", b"")) != count
    )


def _is_plain(container: Any, depth: int) -> bool:
    """For a bad $type or blob, it raises `ProtocolError`, which is a `ValueError`."""
    if type(container) is dict:
        declared = container.get("$type", "none")
        if type(declared) is not str or declared in ("", "blob"):
            ref = container.get("ref", "")
            is_link = type(ref) is bytes and _is_blessed(ref)
            check_typed(container | {"ref": Cid(ref)} if is_link else container)
        container = container.values()
    for value in container:
        kind = type(value)
        if kind is str:
            continue
        if kind is dict or kind is list:
            if depth == MAX_NESTING or not _is_plain(value, depth + 1):
                return False
        elif kind is int:
            if not -(2**63) <= value < 2**63:
                return False
        elif kind is float or (kind is bytes and _is_unusual_link(value)):
            return False
    return True


def _is_blessed(value: bytes) -> bool:
    """libipld encodes such bytes as a link, so that is what they were if the round trip held."""
    return len(value) == 36 and value.startswith((DAG_CBOR_PREFIX, RAW_PREFIX))


def _is_unusual_link(value: bytes) -> bool:
    return not _is_blessed(value) and encode_dag_cbor(value)[0] == 0xD8
