"""The rules that a stored record must follow: its path, its encoding and its type."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

from atcontract.protocol import cbor, data_model
from atcontract.protocol.car import Blocks
from atcontract.protocol.cid import Cid
from atcontract.protocol.errors import ProtocolError
from atcontract.protocol.limits import REREAD_BYTES
from atcontract.protocol.mst_node import key_text
from atcontract.protocol.record_screen import needing_full_check
from atcontract.protocol.syntax import is_collection, is_record_key

# Small enough for a batch's decoded records to stay in the processor's cache.
_BATCH_SIZE = 64


def verify_records(
    blocks: Mapping[Cid, bytes], records: Mapping[str, Cid], *, partial: bool = False
) -> int:
    """Check each path and record, and count the records. Only `partial` blocks may lack some."""
    entries = []
    for path, cid in records.items():
        if partial and cid not in blocks:
            _collection_of(path)
        else:
            entries.append((path.encode(), cid.binary))
    for problem in record_problems(Blocks.of(blocks), entries):
        raise problem
    return len(entries)


def record_problems(
    blocks: Blocks, entries: Iterable[tuple[bytes, bytes]]
) -> Iterator[ProtocolError]:
    """The first rule that each record breaks. An entry is a tree key and its binary value."""
    large: set[bytes] = set()
    remaining = iter(entries)
    while batch := list(islice(remaining, _BATCH_SIZE)):
        paths, links = map(list, zip(*batch, strict=True))
        found = [blocks.by_binary.get(link, b"") for link in links]
        if max(map(len, found)) > REREAD_BYTES:
            _drop_repeats(paths, links, found, large)
        for index in needing_full_check(paths, found):
            try:
                read_record(blocks, key_text(paths[index]), Cid(links[index]))
            except ProtocolError as problem:
                yield problem


def _drop_repeats(
    paths: list[bytes], links: list[bytes], found: list[bytes], seen: set[bytes]
) -> None:
    """Remove large records already checked in their collection, if the new key is valid."""
    for index in reversed(range(len(found))):
        if len(found[index]) > REREAD_BYTES:
            collection, _, record_key = paths[index].partition(b"/")
            identity = links[index] + collection
            if identity in seen and is_record_key(key_text(record_key)):
                del paths[index], links[index], found[index]
            seen.add(identity)


def read_record(blocks: Mapping[Cid, bytes], path: str, cid: Cid) -> dict[str, Any]:
    """Decode a record, checking REPO-01, REPO-23, the DATA rules and LEX-03."""
    collection = _collection_of(path)
    if cid not in blocks:
        raise ProtocolError("REPO-23", f"record {path}: its block {cid} is missing")
    try:
        record: dict[str, Any] = cbor.decode(blocks[cid])
        data_model.validate(record)
        if record.get("$type") != collection:
            raise ProtocolError("LEX-03", f"its $type is not {collection}")
    except ProtocolError as problem:
        raise problem.within(f"record {path} ({cid})") from None
    return record


def _collection_of(path: str) -> str:
    collection, _, record_key = path.partition("/")
    if not is_collection(collection) or not is_record_key(record_key):
        raise ProtocolError("REPO-01", f"{path!r} is not a normalized NSID, a slash and a key")
    return collection
