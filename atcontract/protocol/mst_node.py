"""One node of the Merkle search tree, and the rules that need no other node to check.

Links are binary CIDs here: a large repository has millions.
"""

import re
from functools import cache
from hashlib import sha256
from typing import Any

from libipld import decode_dag_cbor

from atcontract.protocol import cbor
from atcontract.protocol.cid import Cid
from atcontract.protocol.errors import ProtocolError
from atcontract.protocol.limits import MAX_KEY_BYTES, LimitError

_LINK = rb"\xd8\x2a\x58\x25\x00\x01\x71\x12\x20.{32}"
_ENTRY = rb"\xa4ak(?:\x58(?:%b)|%b)ap(?:[\0-\x17]|\x18[\x18-\xff])at(?:\xf6|%b)av%b"
_NODE = rb"\xa2ae(?:[\x80-\x97]|\x98[\x18-\xff])(?>(?:%b)*)al(?:\xf6|%b)"


Node = tuple[list[bytes], list[bytes], list[bytes | None]]
"""Keys in full, their values, and the subtrees: one before each key, and one after the last."""


def layer_of(key: str | bytes) -> int:
    """Half the leading zero bits of the key's hash."""
    digest = sha256(key.encode() if isinstance(key, str) else key).digest()
    return (256 - int.from_bytes(digest).bit_length()) // 2


LAYER_BY_FIRST_BYTE = [None, *((8 - byte.bit_length()) // 2 for byte in range(1, 256))]
"""A short cut from a key's hash to its layer, where that byte is enough."""


def shared_prefix_length(left: bytes, right: bytes) -> int:
    length = min(len(left), len(right))
    difference = int.from_bytes(left[:length]) ^ int.from_bytes(right[:length])
    return length - (difference.bit_length() + 7) // 8


def key_text(key: bytes) -> str:
    return key.decode(errors="backslashreplace")


def encode_node(node: Node) -> bytes:
    keys, values, links = node
    left, *subtrees = (Cid(link) if link else None for link in links)
    entries, previous = [], b""
    for key, value, subtree in zip(keys, values, subtrees, strict=True):
        shared = shared_prefix_length(previous, key)
        entries.append({"p": shared, "k": key[shared:], "v": Cid(value), "t": subtree})
        previous = key
    return cbor.encode({"l": left, "e": entries})


@cache
def _usual_node(longest: int) -> re.Pattern[bytes]:
    """The exact bytes of a well-formed node with blessed links, and no `k` over `longest`."""
    short = b"|".join(rb"\x%02x.{%d}" % (0x40 + length, length) for length in range(24))
    long = b"|".join(rb"\x%02x.{%d}" % (length, length) for length in range(24, longest + 1))
    return re.compile(_NODE % (_ENTRY % (long, short, _LINK, _LINK), _LINK), re.DOTALL)


def decode_node(block: bytes) -> Node:
    """Check a node's shape (REPO-10), links (REPO-18), order (REPO-11) and prefixes (REPO-13)."""
    try:
        # libipld is fast but accepts malformed nodes. The wider pattern takes 3 ms to compile.
        usual = _usual_node(63).fullmatch(block) or _usual_node(255).fullmatch(block)
        fields = usual and decode_dag_cbor(block)
    except ValueError:
        fields = None
    fields = fields or _checked_fields(block)
    keys, values, subtrees = [], [], [fields["l"]]
    previous = b""
    for entry in fields["e"]:
        suffix, shared, subtree, value = entry.values()  # k, p, t and v
        key = previous[:shared] + suffix
        # A key must either be greater than the last at its first new byte, or extend it.
        if not suffix or (
            suffix[0] <= previous[shared] if shared < len(previous) else shared > len(previous)
        ):
            raise _bad_entry(previous, shared, key)
        keys.append(key)
        values.append(value)
        subtrees.append(subtree)
        previous = key
    return keys, values, subtrees


def _bad_entry(previous: bytes, shared: int, key: bytes) -> ProtocolError:
    if shared > len(previous):
        return ProtocolError("REPO-13", f"p is {shared} after a key of {len(previous)} bytes")
    if not key:
        return ProtocolError("REPO-01", "a key is empty")
    if key <= previous:
        return ProtocolError("REPO-11", f"{key_text(key)} comes after {key_text(previous)}")
    return ProtocolError(
        "REPO-13",
        f"{key_text(key)} shares {shared_prefix_length(previous, key)} bytes "
        f"with the key before it, but p is {shared}",
    )


def _checked_fields(block: bytes) -> Any:
    """Any well-formed node, with binary links, as libipld gives a usual one."""
    node = cbor.decode(block)
    _require_fields(node, "el", "the node")
    if not isinstance(node["e"], list):
        raise ProtocolError("REPO-10", "e is not an array")
    for entry in node["e"]:
        _require_fields(entry, "kptv", "an entry")
        if (type(entry["k"]), type(entry["p"]), type(entry["v"])) != (bytes, int, Cid):
            raise ProtocolError("REPO-10", "an entry needs bytes in k, an integer p and a link v")
        if entry["p"] < 0:
            raise ProtocolError("REPO-13", "p is negative")
        if entry["p"] + len(entry["k"]) > MAX_KEY_BYTES:
            raise LimitError("REPO-01", f"a key is over {MAX_KEY_BYTES:,} bytes long")
        entry.update(t=_subtree(entry["t"]), v=entry["v"].binary)
    return {"e": node["e"], "l": _subtree(node["l"])}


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
