"""The rules that a stored record keeps: its path, its encoding and its type."""

from collections.abc import Iterator, Mapping
from itertools import repeat
from typing import Any

from atcontract.protocol import cbor, data_model
from atcontract.protocol.car import Blocks
from atcontract.protocol.cid import Cid
from atcontract.protocol.errors import ProtocolError
from atcontract.protocol.limits import located
from atcontract.protocol.mst_node import key_text
from atcontract.protocol.record_screen import doubtful
from atcontract.protocol.repo_path import split_path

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
    for problem in record_problems(store, paths, links):
        raise problem
    return len(paths)


def record_problems(
    blocks: Blocks, paths: list[bytes], links: list[bytes]
) -> Iterator[ProtocolError]:
    """The first rule that each record breaks, given a tree's keys and binary values."""
    for start in range(0, len(paths), _BATCH_SIZE):
        batch = slice(start, start + _BATCH_SIZE)
        found = list(map(blocks.by_binary.get, links[batch], repeat(b"")))
        for index in doubtful(paths[batch], found):
            try:
                read_record(blocks, key_text(paths[start + index]), Cid(links[start + index]))
            except ProtocolError as problem:
                yield problem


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
