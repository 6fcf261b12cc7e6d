"""The rules that a stored record must follow: its path, its encoding and its type."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import islice, repeat
from typing import Any

from atcontract.protocol import cbor, data_model
from atcontract.protocol.blocks import finder
from atcontract.protocol.cid import Cid
from atcontract.protocol.errors import ProtocolError
from atcontract.protocol.limits import REREAD_BYTES
from atcontract.protocol.mst_node import key_text
from atcontract.protocol.record_screen import needing_full_check
from atcontract.protocol.syntax import MAX_NSID_LENGTH, is_collection, is_record_key

# Small enough for a batch's decoded records to stay in the processor's cache.
_BATCH_SIZE = 128


def verify_records(
    blocks: Mapping[Cid, bytes], records: Mapping[str, Cid], *, partial: bool = False
) -> None:
    """Raise the first rule that a path or a record breaks. Only `partial` blocks may lack some."""
    keys, links = [], []
    for path, cid in records.items():
        if partial and cid not in blocks:
            _collection_of(path)
        else:
            keys.append(path.encode())
            links.append(cid.binary)
    for problem in RecordChecker(blocks).problems(keys, links, most=1):
        raise problem


class RecordChecker:
    """Checks many records of one repository."""

    def __init__(self, blocks: Mapping[Cid, bytes]) -> None:
        self._blocks, self._find = blocks, finder(blocks)
        # The $type of each large record, or what is wrong with it.
        self._large: dict[bytes, str | ProtocolError] = {}

    def problems(self, keys: list[bytes], links: list[bytes], *, most: int) -> list[ProtocolError]:
        """The first rule that each record breaks, given tree keys and their binary values."""
        return list(islice(self._problems(keys, links), most))

    def _problems(self, all_keys: list[bytes], all_links: list[bytes]) -> Iterator[ProtocolError]:
        for start in range(0, len(all_keys), _BATCH_SIZE):
            batch = slice(start, start + _BATCH_SIZE)
            keys, links = all_keys[batch], all_links[batch]
            found = list(map(self._find, links, repeat(REREAD_BYTES)))
            for index in needing_full_check(keys, found):
                path, cid = key_text(keys[index]), Cid(links[index])
                try:
                    if found[index] is None:
                        self._check_large(path, cid)
                    else:
                        read_record(self._blocks, path, cid)
                except ProtocolError as problem:
                    yield problem.detached()

    def _check_large(self, path: str, cid: Cid) -> None:
        collection = _collection_of(path)
        if cid.binary not in self._large:
            block = _block_of(self._blocks, path, cid)
            try:
                # No collection has a longer name, so the rest need not be kept.
                self._large[cid.binary] = _decode(block)["$type"][: MAX_NSID_LENGTH + 1]
            except ProtocolError as problem:
                self._large[cid.binary] = problem.detached()
        with _naming(path, cid):
            known = self._large[cid.binary]
            if isinstance(known, ProtocolError):
                raise known.detached()
            _check_type(known, collection)


def read_record(blocks: Mapping[Cid, bytes], path: str, cid: Cid) -> dict[str, Any]:
    """Decode a record, checking REPO-01, REPO-23, the DATA rules, LEX-03 and LEX-18."""
    collection = _collection_of(path)
    block = _block_of(blocks, path, cid)
    with _naming(path, cid):
        record = _decode(block)
        _check_type(record["$type"], collection)
    return record


def _block_of(blocks: Mapping[Cid, bytes], path: str, cid: Cid) -> bytes:
    if (block := blocks.get(cid)) is None:
        raise ProtocolError("REPO-23", f"record {path}: its block {cid} is missing")
    return block


def _decode(block: bytes) -> dict[str, Any]:
    record: dict[str, Any] = cbor.decode(block)
    data_model.validate(record)
    if "$type" not in record or record["$type"].endswith("#main"):
        raise ProtocolError("LEX-03", "its $type is missing, or ends in #main")
    return record


def _check_type(declared: str, collection: str) -> None:
    if declared != collection:
        raise ProtocolError("LEX-18", f"its $type is not {collection}")


@contextmanager
def _naming(path: str, cid: Cid) -> Iterator[None]:
    try:
        yield
    except ProtocolError as problem:
        raise problem.within(f"record {path} ({cid})") from None


def _collection_of(path: str) -> str:
    collection, _, record_key = path.partition("/")
    if not is_collection(collection) or not is_record_key(record_key):
        raise ProtocolError("REPO-01", f"{path!r} is not a normalized NSID, a slash and a key")
    return collection
