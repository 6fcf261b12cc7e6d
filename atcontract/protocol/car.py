"""CAR version 1: a header that names the roots, then blocks labelled with their CIDs."""

import re
from array import array
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from hashlib import sha256
from typing import Any, NamedTuple

from atcontract.protocol import cbor
from atcontract.protocol.blocks import CODE_MASK, Blocks, Sliceable
from atcontract.protocol.cid import DAG_CBOR_PREFIX, Cid, binary_length, read_varint, write_varint
from atcontract.protocol.errors import ProtocolError
from atcontract.protocol.limits import MAX_CBOR_BYTES, LimitError, max_blocks

MapFunction = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]
"""The built-in `map`, or one that shares the tasks among forked processes."""

_HEADER_BYTES = _CHUNK_BYTES = 1 << 18
# Most sections are shorter than this.
_SPARE_BYTES = 1 << 12
_VARINT_BYTES = 9
# A link inside a block has a zero before its CID, which no section's length ends with.
_find_label = re.compile(rb"\x01\x71\x12\x20(?<!\0....)", re.DOTALL).search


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
    opening = data[0:_HEADER_BYTES]
    try:
        length, start = read_varint(opening, 0, "REPO-20")
        roots = _read_header(opening[start : start + length], length)
    except ProtocolError as problem:
        described = f"starts with {repr(opening[:40])[1:]}" if opening else "is empty"
        raise ProtocolError(
            "REPO-20", f"not a CAR file: it {described} (as a header: {problem})"
        ) from None
    blocks, position, size = Blocks(data), start + length, len(data)
    stops = range(position + _CHUNK_BYTES, size + _CHUNK_BYTES, _CHUNK_BYTES)
    for stop, run in zip(stops, map(partial(_guess_run, data), stops), strict=True):
        if run is None or run.start != position:
            run = _read_run(data, position, stop, blocks.count)
        blocks.add(*run.sections)
        position = run.end
        if blocks.count > max_blocks(size):
            raise LimitError("REPO-20", f"the CAR has over {max_blocks(size):,} blocks")
    return Car(roots, blocks)


def write_car(
    roots: Iterable[Cid], blocks: Mapping[Cid, bytes] | Iterable[tuple[Cid, bytes]]
) -> bytes:
    """Write blocks as given: in that order, repeats included, hashes unchecked."""
    header = cbor.encode({"version": 1, "roots": list(roots)})
    pairs = blocks.items() if isinstance(blocks, Mapping) else blocks
    sections = [header, *(cid.binary + block for cid, block in pairs)]
    return b"".join(write_varint(len(each)) + each for each in sections)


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


class _Run(NamedTuple):
    """Sound sections that follow one another from `start` to `end`."""

    start: int
    end: int
    sections: "tuple[array[int], array[int], array[int]]"


def _guess_run(data: Sliceable, stop: int) -> _Run | None:
    """Read the chunk before `stop` from what looks like its first section.

    Only the chunks before it can tell where that is. Guessing lets workers read all at once.
    """
    base = stop - _CHUNK_BYTES
    if label := _find_label(data[base : base + _SPARE_BYTES]) or _find_label(data[base:stop]):
        for varint_bytes in (2, 1, 3):
            with suppress(ProtocolError):
                return _read_run(data, base + label.start() - varint_bytes, stop)
    return None


def _read_run(data: Sliceable, base: int, stop: int, earlier: int = 0) -> _Run:
    """Check the sections that start from `base` up to `stop`. `earlier` counts those before."""
    starts, lengths, codes = sections = array("Q"), array("I"), array("I")
    chunk = data[base : max(base, stop) + _SPARE_BYTES]
    position, size, stop = 0, len(chunk), min(stop, len(data)) - base
    while position < stop:
        length = chunk[position]
        if length < 0x80:
            start = position + 1
        elif (start := position + 2) <= size and 0 < (high := chunk[position + 1]) < 0x80:
            length += (high << 7) - 0x80
        elif size - position < _VARINT_BYTES:
            raise _cut_short(earlier + len(starts) + 1)
        else:
            length, start = read_varint(chunk, position, "REPO-20")
            if length > MAX_CBOR_BYTES:
                raise LimitError(
                    "REPO-20", f"a block of {length:,} bytes is over {MAX_CBOR_BYTES:,}"
                )
        middle, position = start + 36, start + length
        if position > size:
            chunk += data[base + size : base + position]
            if position > len(chunk):
                raise _cut_short(earlier + len(starts) + 1)
        label = chunk[start:middle]
        if label != DAG_CBOR_PREFIX + sha256(chunk[middle:position]).digest() or length < 36:
            label = _verify_unusual(chunk[start:position], earlier + len(starts) + 1)
        starts.append(base + start)
        lengths.append(length)
        codes.append(hash(label) & CODE_MASK)
    return _Run(base, base + position, sections)


def _cut_short(number: int) -> ProtocolError:
    return ProtocolError("REPO-20", f"the CAR is cut short: it ends inside block {number:,}")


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
