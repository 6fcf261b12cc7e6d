"""The rules that a stored record keeps: its path, its encoding and its type."""

from collections.abc import Mapping
from typing import Any

from atcontract.protocol import cbor, data_model
from atcontract.protocol.cid import Cid
from atcontract.protocol.errors import ProtocolError
from atcontract.protocol.limits import located
from atcontract.protocol.syntax import is_nsid, is_record_key


def verify_records(
    blocks: Mapping[Cid, bytes], records: Mapping[str, Cid], *, partial: bool = False
) -> int:
    """Check each path and record, and count the records. Only `partial` blocks may lack some."""
    checked = 0
    for path, cid in records.items():
        if partial and cid not in blocks:
            split_path(path)
        else:
            read_record(blocks, path, cid)
            checked += 1
    return checked


def read_record(blocks: Mapping[Cid, bytes], path: str, cid: Cid) -> dict[str, Any]:
    """Decode a record, checking REPO-01, REPO-23, the DATA rules and LEX-03."""
    collection, _ = split_path(path)
    if cid not in blocks:
        raise ProtocolError("REPO-23", f"record {path}: its block {cid} is missing")
    try:
        record: dict[str, Any] = cbor.decode(blocks[cid])
        data_model.validate(record)
        if record.get("$type") != collection:
            raise ProtocolError("LEX-03", f"its $type is not {collection}")
    except ProtocolError as problem:
        raise located(problem, f"record {path} ({cid})") from None
    return record


def split_path(path: str) -> tuple[str, str]:
    """A path's collection and record key."""
    collection, _, record_key = path.partition("/")
    authority = collection.rpartition(".")[0]
    if not is_nsid(collection) or authority != authority.lower() or not is_record_key(record_key):
        raise ProtocolError("REPO-01", f"{path!r} is not a normalized NSID, a slash and a key")
    return collection, record_key
