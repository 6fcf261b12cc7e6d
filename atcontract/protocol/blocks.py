"""Finding a CAR's blocks by CID, without an object in memory for each."""

from array import array
from collections.abc import Callable, Iterator, Mapping
from typing import Protocol

from atcontract.protocol.cid import Cid, binary_length
from atcontract.protocol.limits import MAX_CBOR_BYTES, MAX_CID_BYTES

# Python is quickest with integers of up to 30 bits.
CODE_MASK = 2**30 - 1


class Sliceable(Protocol):
    """Bytes, or a file that can be sliced like them."""

    def __len__(self) -> int: ...
    def __getitem__(self, span: slice, /) -> bytes: ...


class Blocks(Mapping[Cid, bytes]):
    """A CAR's blocks in file order: a hash table of 20 bytes a block and up to 1/32 of the file."""

    def __init__(self, data: Sliceable) -> None:
        self._data = data
        self._starts, self._lengths, self._codes = array("Q"), array("I"), array("I")
        self._mask = (1 << (len(data) // 256).bit_length()) - 1
        # The last section in each bucket, and the one before each section, counted from 1.
        self._last, self._before = array("I", [0]) * (self._mask + 1), array("I")

    @property
    def count(self) -> int:
        """How many sections there are, repeats included."""
        return len(self._starts)

    def add(self, starts: "array[int]", lengths: "array[int]", codes: "array[int]") -> None:
        """Note sections: each is a binary CID and its block, with `hash(CID) & CODE_MASK`."""
        last, before, mask = self._last, self._before, self._mask
        for number, code in enumerate(codes, self.count + 1):
            bucket = code & mask
            before.append(last[bucket])
            last[bucket] = number
        self._starts.extend(starts)
        self._lengths.extend(lengths)
        self._codes.extend(codes)

    def find(self, link: bytes, most: int = MAX_CBOR_BYTES) -> bytes | None:
        """The block with this binary CID. None if it is absent, or over `most` bytes with it."""
        code = hash(link) & CODE_MASK
        number = self._last[code & self._mask]
        while number:
            number -= 1
            if self._codes[number] == code and (length := self._lengths[number]) <= most:
                start = self._starts[number]
                section = self._data[start : start + length]
                if (block := section.removeprefix(link)) != section:
                    return block
            number = self._before[number]
        return None

    def __getitem__(self, cid: Cid) -> bytes:
        block = self.find(cid.binary) if isinstance(cid, Cid) else None
        if block is None:
            raise KeyError(cid)
        return block

    def __iter__(self) -> Iterator[Cid]:
        openings = (self._data[start : start + MAX_CID_BYTES] for start in self._starts)
        return map(Cid, dict.fromkeys(each[: binary_length(each)] for each in openings))

    def __len__(self) -> int:
        return sum(1 for _ in self)


def finder(blocks: Mapping[Cid, bytes]) -> Callable[[bytes, int], bytes | None]:
    """`Blocks.find`, for any mapping of blocks."""
    if isinstance(blocks, Blocks):
        return blocks.find

    def find(link: bytes, most: int) -> bytes | None:
        block = blocks.get(Cid(link))
        return block if block is not None and len(link) + len(block) <= most else None

    return find
