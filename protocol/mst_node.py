"""One node of the Merkle search tree, and the rules that it must keep by itself.

Links are binary CIDs here: a large repository has millions.
"""

from hashlib import sha256
from typing import Any, NamedTuple

from atcontract.protocol import cbor
from atcontract.protocol.cid import Cid
from atcontract.protocol.errors import ProtocolError
from atcontract.protocol.limits import MAX_KEY_BYTES, LimitError


class Node(NamedTuple):
    keys: list[bytes]
    values: list[bytes]
    subtrees: list[bytes | None]
    """One before each key, and one after the last."""


def layer_of(key: str | bytes) -> int:
    """Half the leading zero bits of the key's hash."""
    digest = sha256(key.encode() if isinstance(key, str) else key).digest()
    return (256 - int.from_bytes(digest).bit_length()) // 2


def shared_prefix_length(left: bytes, right: bytes) -> int:
    length = min(len(left), len(right))
    difference = int.from_bytes(left[:length]) ^ int.from_bytes(right[:length])
    return length - (difference.bit_length() + 7) // 8


def key_text(key: bytes) -> str:
    return key.decode(errors="backslashreplace")


def encode_node(node: Node) -> bytes:
    left, *subtrees = (Cid(link) if link else None for link in node.subtrees)
    entries, previous = [], b""
    for key, value, subtree in zip(node.keys, node.values, subtrees, strict=True):
        shared = shared_prefix_length(previous, key)
        entries.append({"p": shared, "k": key[shared:], "v": Cid(value), "t": subtree})
        previous = key
    return cbor.encode({"l": left, "e": entries})


def decode_node(block: bytes) -> Node:
    """Check a node's shape (REPO-10), links (REPO-18), order (REPO-11) and prefixes (REPO-13)."""
    left, entries = _fields(cbor.decode(block))
    keys, values, subtrees = [], [], [left]
    previous = b""
    for suffix, shared, subtree, value in entries:
        key = previous[:shared] + suffix
        if not 0 <= shared <= len(previous):
            raise ProtocolError("REPO-13", f"p is {shared} after a key of {len(previous)} bytes")
        if len(key) > MAX_KEY_BYTES:
            raise LimitError("REPO-01", f"a key is over {MAX_KEY_BYTES:,} bytes long")
        if not key:
            raise ProtocolError("REPO-01", "a key is empty")
        if key <= previous:
            raise ProtocolError("REPO-11", f"{key_text(key)} comes after {key_text(previous)}")
        if suffix[:1] == previous[shared : shared + 1]:
            raise ProtocolError(
                "REPO-13",
                f"{key_text(key)} shares {shared_prefix_length(previous, key)} bytes "
                f"with the key before it, but p is {shared}",
            )
        keys.append(key)
        values.append(value)
        subtrees.append(subtree)
        previous = key
    return Node(keys, values, subtrees)


def _fields(node: Any) -> tuple[bytes | None, list[tuple[bytes, int, bytes | None, bytes]]]:
    _require_fields(node, "el", "the node")
    if not isinstance(node["e"], list):
        raise ProtocolError("REPO-10", "e is not an array")
    entries = []
    for entry in node["e"]:
        _require_fields(entry, "kptv", "an entry")
        if (type(entry["k"]), type(entry["p"]), type(entry["v"])) != (bytes, int, Cid):
            raise ProtocolError("REPO-10", "an entry needs bytes in k, an integer p and a link v")
        entries.append((entry["k"], entry["p"], _subtree(entry["t"]), entry["v"].binary))
    return _subtree(node["l"]), entries


def _require_fields(value: Any, names: str, what: str) -> None:
    if not isinstance(value, dict):
        raise ProtocolError("REPO-10", f"{what} is not an object")
    for name in names:
        if name not in value:
            raise ProtocolError("REPO-10", f"{what} has no field {name}")
    if len(value) > len(names):
        raise ProtocolError("REPO-17", f"{what} has extra fields, so the tree cannot be rebuilt")


def _subtree(link: Any) -> bytes | None:
    if link is None:
        return None
    if not isinstance(link, Cid):
        raise ProtocolError("REPO-10", "a subtree is neither null nor a link")
    if not link.is_blessed_cbor:
        raise ProtocolError("REPO-18", f"the subtree link {link} is not dag-cbor with SHA-256")
    return link.binary
