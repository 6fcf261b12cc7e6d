"""The rules that a stored record must follow: its path, its encoding and its type."""

from collections.abc import Iterator, Mapping

from atcontract.protocol import cbor, data_model
from atcontract.protocol.blocks import finder
from atcontract.protocol.cid import Cid
from atcontract.protocol.errors import ProtocolError
from atcontract.protocol.limits import REREAD_BYTES
from atcontract.protocol.mst_node import key_text
from atcontract.protocol.record_screen import are_paths_of, plain_types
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
    for problem in RecordChecker(blocks).problems(keys, links):
        raise problem


class RecordChecker:
    """Checks many records of one repository."""

    def __init__(self, blocks: Mapping[Cid, bytes]) -> None:
        self._blocks = blocks
        # The $type of each large record, or what is wrong with it.
        self._large: dict[Cid, str | ProtocolError] = {}

    def problems(self, keys: list[bytes], links: list[bytes]) -> Iterator[ProtocolError]:
        """The first rule that each record breaks, given tree keys and their binary values."""
        find = finder(self._blocks)
        for start in range(0, len(keys), _BATCH_SIZE):
            batch = slice(start, start + _BATCH_SIZE)
            found = [find(link, REREAD_BYTES) for link in links[batch]]
            types = plain_types(list(filter(None, found)))
            if len(types) == len(found) and are_paths_of(keys[batch], types):
                continue
            screened = iter(types)
            for key, link, block in zip(keys[batch], links[batch], found, strict=True):
                try:
                    self._check(key_text(key), Cid(link), next(screened) if block else "")
                except ProtocolError as problem:
                    yield problem.detached()

    def _check(self, path: str, cid: Cid, screened: str) -> None:
        collection = _collection_of(path)
        if screened == collection:
            return
        if (declared := self._large.get(cid)) is None:
            if (block := self._blocks.get(cid)) is None:
                raise ProtocolError("REPO-23", f"record {path}: its block {cid} is missing")
            declared = _type_or_problem(block)
            if len(cid.binary) + len(block) > REREAD_BYTES:
                self._large[cid] = declared
        if isinstance(declared, ProtocolError):
            raise declared.within(f"record {path} ({cid})")
        if declared != collection:
            raise ProtocolError("LEX-18", f"record {path} ({cid}): its $type is not {collection}")


def _type_or_problem(block: bytes) -> str | ProtocolError:
    try:
        cbor.parse(block)
        # No collection has a longer name, so the rest need not be kept.
        return plain_types([block])[0] or strict_type(block)[: MAX_NSID_LENGTH + 1]
    except ProtocolError as problem:
        return problem.detached()


def strict_type(block: bytes) -> str:
    """A record's $type, once it is found to follow the DATA rules and LEX-03."""
    record = cbor.decode(block)
    data_model.validate(record)
    if "$type" not in record or record["$type"].endswith("#main"):
        raise ProtocolError("LEX-03", "its $type is missing, or ends in #main")
    return str(record["$type"])


def _collection_of(path: str) -> str:
    collection, _, record_key = path.partition("/")
    if not is_collection(collection) or not is_record_key(record_key):
        raise ProtocolError("REPO-01", f"{path!r} is not a normalized NSID, a slash and a key")
    return collection
