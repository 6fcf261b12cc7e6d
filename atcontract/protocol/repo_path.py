"""Repository paths: a collection, a slash and a record key."""

from functools import lru_cache

from atcontract.protocol.errors import ProtocolError
from atcontract.protocol.syntax import is_nsid, is_record_key


def split_path(path: str) -> tuple[str, str]:
    """A path's collection and record key."""
    collection, _, record_key = path.partition("/")
    if not is_collection(collection) or not is_record_key(record_key):
        raise ProtocolError("REPO-01", f"{path!r} is not a normalized NSID, a slash and a key")
    return collection, record_key


@lru_cache
def is_collection(text: str) -> bool:
    """Whether `text` is a normalized NSID: only its last segment may have capitals."""
    authority = text.rpartition(".")[0]
    return is_nsid(text) and authority == authority.lower()
