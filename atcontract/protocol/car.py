"""CAR version 1: a header that names the roots, then blocks labelled with their CIDs."""

import io
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from hashlib import sha256
from typing import BinaryIO

from atcontract.protocol import cbor
from atcontract.protocol.cid import DAG_CBOR_PREFIX, Cid, binary_length, read_varint, write_varint
from atcontract.protocol.errors import ProtocolError
from atcontract.protocol.limits import MAX_CBOR_BYTES, LimitError

_CHUNK_BYTES = 1 << 18


class Blocks(Mapping[Cid, bytes]):
    """Blocks by CID, in file order. Binary CIDs are the inner keys, because they are smaller."""

    def __init__(self, by_binary: dict[bytes, bytes]) -> None:
        self.by_binary = by_binary

    @classmethod
    def of(cls, blocks: Mapping[Cid, bytes]) -> "Blocks":
        if isinstance(blocks, Blocks):
            return blocks
        return cls({cid.binary: block for cid, block in blocks.items()})

    def __getitem__(self, cid: Cid) -> bytes:
        if isinstance(cid, Cid) and cid.binary in self.by_binary:
            return self.by_binary[cid.binary]
        raise KeyError(cid)

    def __iter__(self) -> Iterator[Cid]:
        return map(Cid, self.by_binary)

    def __len__(self) -> int:
        return len(self.by_binary)


@dataclass(frozen=True, slots=True)
class Car:
    """A CAR in memory. Every block matches its CID."""

    roots: list[Cid]
    blocks: Blocks

    @property
    def root(self) -> Cid:
        if not self.roots:
            raise ProtocolError("REPO-22", "the CAR header lists no root")
        return self.roots[0]


def read_car(source: bytes | BinaryIO) -> Car:
    """Read a CAR (REPO-20) and check every block against its CID (DATA-14)."""
    stream = io.BytesIO(source) if isinstance(source, bytes) else source
    pending = stream.read(_CHUNK_BYTES)
    try:
        length, start = read_varint(pending, 0, "REPO-20")
        roots = _read_header(pending[start : start + length], length)
    except ProtocolError as problem:
        opening = f"starts with {repr(pending[:40])[1:]}" if pending else "is empty"
        raise ProtocolError(
            "REPO-20", f"not a CAR file: it {opening} (as a header: {problem})"
        ) from None
    blocks: dict[bytes, bytes] = {}
    pending = _read_blocks(pending[start + length :], blocks)
    while chunk := stream.read(_CHUNK_BYTES):
        pending = _read_blocks(pending + chunk, blocks)
    if pending:
        raise ProtocolError(
            "REPO-20", f"the CAR is cut short: it ends inside block {len(blocks) + 1:,}"
        )
    return Car(roots, Blocks(blocks))


def write_car(
    roots: Iterable[Cid], blocks: Mapping[Cid, bytes] | Iterable[tuple[Cid, bytes]]
) -> bytes:
    """Write blocks as given: in that order, repeats included, hashes unchecked."""
    header = cbor.encode({"version": 1, "roots": list(roots)})
    output = io.BytesIO()
    output.write(write_varint(len(header)) + header)
    for cid, block in blocks.items() if isinstance(blocks, Mapping) else blocks:
        output.write(write_varint(len(cid.binary) + len(block)) + cid.binary + block)
    return output.getvalue()


def _read_header(encoded: bytes, length: int) -> list[Cid]:
    if len(encoded) < length:
        raise ProtocolError("REPO-20", f"{length:,} bytes are announced, {len(encoded):,} follow")
    header = cbor.decode(encoded)
    if not isinstance(header, dict):
        raise ProtocolError("REPO-20", "it is not an object")
    if type(header.get("version")) is not int or header["version"] != 1:
        raise ProtocolError("REPO-20", "the version is not 1")
    roots = header.get("roots")
    if not isinstance(roots, list) or not all(isinstance(root, Cid) for root in roots):
        raise ProtocolError("REPO-20", "roots is not a list of links")
    return roots


def _read_blocks(data: bytes, blocks: dict[bytes, bytes]) -> bytes:
    """Add the whole blocks at the start of `data` to `blocks`, and return what is left."""
    position, size = 0, len(data)
    while position < size:
        length = data[position]
        if length < 0x80:
            start = position + 1
        elif position + 1 < size and 0 < (high := data[position + 1]) < 0x80:
            start, length = position + 2, length - 0x80 + (high << 7)
        elif size - position < 9:
            break
        else:
            length, start = read_varint(data, position, "REPO-20")
            if length > MAX_CBOR_BYTES:
                raise LimitError(
                    "REPO-20", f"a block of {length:,} bytes is over {MAX_CBOR_BYTES:,}"
                )
        end = start + length
        if end > size:
            break
        middle = start + 36
        label, block = data[start:middle], data[middle:end]
        if label != DAG_CBOR_PREFIX + sha256(block).digest() or middle > end:
            label, block = _read_unusual_block(data[start:end], len(blocks) + 1)
        blocks[label] = block
        position = end
    return data[position:]


def _read_unusual_block(section: bytes, number: int) -> tuple[bytes, bytes]:
    """A block that is not plain hashed CBOR: it has another codec, or it is damaged."""
    try:
        split = binary_length(section)
    except ProtocolError as problem:
        raise ProtocolError("REPO-20", f"block {number:,} of the CAR: {problem}") from None
    label, block = section[:split], section[split:]
    multihash = label[read_varint(label, 1, "REPO-20")[1] :]
    if multihash == b"\x12\x20" + sha256(block).digest():
        return label, block
    if multihash.startswith(b"\x12"):
        raise ProtocolError("DATA-14", f"block {Cid(label)} does not hash to its CID")
    raise LimitError("DATA-14", f"block {Cid(label)} is labelled with a hash other than SHA-256")
