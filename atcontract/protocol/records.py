"""The rules that a stored record keeps: its path, its encoding and its type."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import repeat
from typing import Any

from atcontract.protocol import cbor, data_model
from atcontract.protocol.car import Blocks
from atcontract.protocol.cid import Cid
from atcontract.protocol.errors import ProtocolError
from atcontract.protocol.limits import REREAD_BYTES, located
from atcontract.protocol.mst_node import key_text
from atcontract.protocol.record_screen import doubtful
from atcontract.protocol.repo_path import split_path
from atcontract.protocol.syntax import is_record_key

Entries = tuple[list[bytes], list[bytes]]
"""Some of a tree's keys, and their binary values."""

# Small enough for a batch's decoded records to stay in the processor's cache.
_BATCH_SIZE = 64


def verify_records(
    blocks: Mapping[Cid, bytes], records: Mapping[str, Cid], *, partial: bool = False
) -> int:
    """Check each path and record, and count the records. Only `partial` blocks may lack some."""
    store = Blocks.of(blocks)
    paths, links = [], []
    for path, cid in records.items():
        if partial and cid not in store:
            split_path(path)
        else:
            paths.append(path.encode())
            links.append(cid.binary)
    for problem in record_problems(store, [(paths, links)]):
        raise problem
    return len(paths)


def record_problems(blocks: Blocks, entries: Iterable[Entries]) -> Iterator[ProtocolError]:
    """The first rule that each record breaks."""
    large: set[bytes] = set()
    for all_paths, all_links in entries:
        for start in range(0, len(all_paths), _BATCH_SIZE):
            batch = slice(start, start + _BATCH_SIZE)
            paths, links = all_paths[batch], all_links[batch]
            found = list(map(blocks.by_binary.get, links, repeat(b"")))
            if max(map(len, found)) > REREAD_BYTES:
                _drop_repeats(paths, links, found, large)
            for index in doubtful(paths, found):
                try:
                    read_record(blocks, key_text(paths[index]), Cid(links[index]))
                except ProtocolError as problem:
                    yield problem


def _drop_repeats(
    paths: list[bytes], links: list[bytes], found: list[bytes], seen: set[bytes]
) -> None:
    """Remove large records already met in their collection, unless the new path is at fault."""
    for index in reversed(range(len(found))):
        if len(found[index]) > REREAD_BYTES:
            collection, _, record_key = paths[index].partition(b"/")
            identity = links[index] + collection
            if identity in seen and is_record_key(key_text(record_key)):
                del paths[index], links[index], found[index]
            seen.add(identity)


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
