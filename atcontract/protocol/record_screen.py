"""A fast first pass over records, which accepts ordinary ones in bulk.

It never refuses a record. Any that it cannot accept goes to `read_record`, which is many times
slower. libipld accepts bad number widths, floats and links, so those are looked for here.
"""

import re
from collections.abc import Iterable
from typing import Any

from libipld import decode_dag_cbor, encode_dag_cbor

from atcontract.protocol.cid import DAG_CBOR_PREFIX, RAW_PREFIX
from atcontract.protocol.limits import MAX_NESTING
from atcontract.protocol.syntax import is_collection

# Narrower than the syntax of record keys, which cannot be `.` or `..`.
_RECORD_KEY = re.compile(rb"/[\w:~-][\w.:~-]{0,511}+\n")
# 0x3B alone is no sign of a negative number: it is also the length of every CID string.
_find_huge_negative = re.compile(rb"\x3b[\x80-\xff]").search


def needing_full_check(paths: list[bytes], found: list[bytes | None]) -> Iterable[int]:
    """Indexes of the records that may break a rule. An absent or large block is given as None.

    libipld reserves room for every length that nested maps announce, so a large block could make
    it claim 500 MB.
    """
    blocks = list(filter(None, found))
    if len(blocks) == len(found):
        return _doubtful(paths, blocks)
    present = [index for index, block in enumerate(found) if block]
    doubtful = {present[index] for index in _doubtful([paths[i] for i in present], blocks)}
    return [index for index, block in enumerate(found) if not block or index in doubtful]


def _doubtful(paths: list[bytes], blocks: list[bytes]) -> Iterable[int]:
    everything = range(len(paths))
    try:
        records = list(map(decode_dag_cbor, blocks))
        if list(map(encode_dag_cbor, records)) != blocks:
            return everything
        types = [record["$type"] for record in records]
        *named, rest = _RECORD_KEY.split(b"\n".join(paths) + b"\n")
        if rest or named != list(map(str.encode, types)):
            return everything
        if not all(map(is_collection, set(types))):
            return everything
        if max(map(len, blocks)) <= MAX_NESTING and _are_simple(blocks):
            return ()
        return [index for index, record in enumerate(records) if not _is_plain(record, 1)]
    except (ValueError, TypeError, KeyError, RecursionError):
        return everything


def _are_simple(blocks: list[bytes]) -> bool:
    """Whether the bytes alone rule out all that `_is_plain` looks for, as with likes or follows."""
    joined = b"".join(blocks)
    return not (
        0xD8 in joined  # a link
        or 0xFB in joined  # a float
        or 0x1B in joined  # an eight-byte integer
        or _find_huge_negative(joined)
        # A nested $type. `replace` is several times quicker than `count`.
        or len(joined) - len(joined.replace(b"$", b"")) != len(blocks)
    )


def _is_plain(container: Any, depth: int) -> bool:
    if type(container) is dict:
        declared = container.get("$type", "none")
        if type(declared) is not str or not declared:
            return False
        if declared == "blob" and not _is_plain_blob(container):
            return False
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
        elif kind is float or (kind is bytes and not _is_link(value, DAG_CBOR_PREFIX, RAW_PREFIX)):
            return False
    return True


def _is_plain_blob(blob: dict[str, Any]) -> bool:
    ref, mime_type, size = blob["ref"], blob["mimeType"], blob["size"]
    return (
        (type(ref), type(mime_type), type(size)) == (bytes, str, int)
        and _is_link(ref, RAW_PREFIX)
        and mime_type != ""
        and size >= 0
    )


def _is_link(value: bytes, *prefixes: bytes) -> bool:
    """libipld encodes such bytes as a link, so that is what they were if the round trip held."""
    return len(value) == 36 and value.startswith(prefixes)
