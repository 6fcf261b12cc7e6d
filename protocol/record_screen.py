"""Clearing ordinary records in bulk, many times faster than `read_record` can.

The screen never refuses anything. It picks out what it cannot vouch for, and `read_record` judges
that. libipld alone is lax about number widths, floats and links, so each gap is closed here.
"""

import re
from collections.abc import Iterable
from typing import Any

from libipld import decode_dag_cbor, encode_dag_cbor

from atcontract.protocol.cid import DAG_CBOR_PREFIX, RAW_PREFIX
from atcontract.protocol.limits import MAX_NESTING
from atcontract.protocol.repo_path import is_collection

_MAX_BATCH_BYTES = 1 << 20
# Narrower than the syntax of record keys, which cannot be `.` or `..`.
_RECORD_KEY = re.compile(rb"/[\w:~-][\w.:~-]{0,511}+\n")


def doubtful(paths: list[bytes], blocks: list[bytes]) -> Iterable[int]:
    """Indexes of the records that may break a rule. An absent block is given as empty."""
    everything = range(len(paths))
    if sum(map(len, blocks)) > _MAX_BATCH_BYTES:
        return everything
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
        return [
            index
            for index, block in enumerate(blocks)
            # Room for deep nesting; the first byte of a link, a float or the widest integers;
            # or a second $type.
            if (
                len(block) > MAX_NESTING
                or 0xD8 in block
                or 0xFB in block
                or 0x1B in block
                or 0x3B in block
                or block.find(0x24) != block.rfind(0x24)
            )
            and not _is_plain(records[index], 1)
        ]
    except (ValueError, TypeError, KeyError, RecursionError):
        return everything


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
