"""CAR version 1: a header that names the roots, then blocks labelled with their CIDs."""

import io
from array import array
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from itertools import chain
from typing import Any

from atcontract.protocol import cbor
from atcontract.protocol.blocks import CODE_MASK, Blocks, Sliceable
from atcontract.protocol.cid import DAG_CBOR_PREFIX, Cid, binary_length, read_varint, write_varint
from atcontract.protocol.errors import ProtocolError
from atcontract.protocol.limits import MAX_CBOR_BYTES, LimitError, max_blocks

MapFunction = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]
"""The built-in `map`, or one that shares the tasks among forked processes."""

_CHUNK_BYTES = 1 << 18
_VARINT_BYTES = 9


@dataclass(frozen=True, slots=True)
class Car:
    """A CAR in which each block matches its CID."""

    roots: list[Cid]
    blocks: Blocks

    @property
    def root(self) -> Cid:
        if not self.roots:
            raise ProtocolError("REPO-22", "the CAR header lists no root")
        return self.roots[0]


def read_car(data: Sliceable, *, map: MapFunction = map) -> Car:
    """Read a CAR (REPO-20) and check every block against its CID (DATA-14)."""
    opening = data[0:_CHUNK_BYTES]
    try:
        length, start = read_varint(opening, 0, "REPO-20")
        roots = _read_header(opening[start : start + length], length)
    except ProtocolError as problem:
        described = f"starts with {repr(opening[:40])[1:]}" if opening else "is empty"
        raise ProtocolError(
            "REPO-20", f"not a CAR file: it {described} (as a header: {problem})"
        ) from None
    sections = _Sections(data)
    try:
        sections.locate(start + length)
    except ProtocolError:
        # A damaged block earlier in the file is the first problem, and may be this one's cause.
        for _ in map(sections.verify, sections.chunks):
            pass
        raise
    codes = chain.from_iterable(map(sections.verify, sections.chunks))
    return Car(roots, Blocks(data, sections.starts, sections.lengths, codes))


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


class _Sections:
    """Where each CID and its block lie in a CAR."""

    def __init__(self, data: Sliceable) -> None:
        self.data = data
        self.starts, self.lengths = array("Q"), array("I")
        # Runs of sections that are small enough to read at once.
        self.chunks: list[range] = []

    def locate(self, position: int) -> None:
        size = len(self.data)
        while position < size:
            first = len(self.starts)
            try:
                position = self._locate_chunk(position)
            finally:
                if len(self.starts) > first:
                    self.chunks.append(range(first, len(self.starts)))
            if len(self.starts) > max_blocks(size):
                raise LimitError("REPO-20", f"the CAR has over {max_blocks(size):,} blocks")

    def _locate_chunk(self, base: int) -> int:
        """Note the sections that start in the next chunk, and return where the last one ends."""
        chunk = self.data[base : base + _CHUNK_BYTES + _VARINT_BYTES]
        left = len(self.data) - base
        position, stop = 0, min(left, _CHUNK_BYTES)
        starts, lengths = self.starts, self.lengths
        while position < stop:
            length = chunk[position]
            if length < 0x80:
                start = position + 1
            elif position + 1 < left and 0 < (high := chunk[position + 1]) < 0x80:
                start, length = position + 2, length - 0x80 + (high << 7)
            elif left - position < _VARINT_BYTES:
                raise self._cut_short()
            else:
                length, start = read_varint(chunk, position, "REPO-20")
                if length > MAX_CBOR_BYTES:
                    raise LimitError(
                        "REPO-20", f"a block of {length:,} bytes is over {MAX_CBOR_BYTES:,}"
                    )
            position = start + length
            if position > left:
                raise self._cut_short()
            starts.append(base + start)
            lengths.append(length)
        return base + position

    def _cut_short(self) -> ProtocolError:
        number = len(self.starts) + 1
        return ProtocolError("REPO-20", f"the CAR is cut short: it ends inside block {number:,}")

    def verify(self, numbers: range) -> "array[int]":
        """Check a chunk's blocks against their CIDs, and return their codes for `Blocks`."""
        span = slice(numbers.start, numbers.stop)
        starts, lengths = self.starts[span], self.lengths[span]
        base = starts[0]
        chunk = self.data[base : starts[-1] + lengths[-1]]
        codes = array("I")
        for start, length in zip(starts, lengths, strict=True):
            start -= base
            middle, end = start + 36, start + length
            label = chunk[start:middle]
            if label != DAG_CBOR_PREFIX + sha256(chunk[middle:end]).digest() or middle > end:
                label = _verify_unusual(chunk[start:end], numbers.start + len(codes) + 1)
            codes.append(hash(label) & CODE_MASK)
        return codes


def _verify_unusual(section: bytes, number: int) -> bytes:
    """The CID of a block that is not plain hashed CBOR: it has another codec, or it is damaged."""
    try:
        split = binary_length(section)
    except ProtocolError as problem:
        raise ProtocolError("REPO-20", f"block {number:,} of the CAR: {problem}") from None
    label, block = section[:split], section[split:]
    multihash = label[read_varint(label, 1, "REPO-20")[1] :]
    if multihash == b"\x12\x20" + sha256(block).digest():
        return label
    if multihash.startswith(b"\x12"):
        raise ProtocolError("DATA-14", f"block {Cid(label)} does not hash to its CID")
    raise LimitError("DATA-14", f"block {Cid(label)} is labelled with a hash other than SHA-256")
