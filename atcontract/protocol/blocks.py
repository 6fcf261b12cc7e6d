"""Finding a CAR's blocks by CID, without an object in memory for each."""

from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Protocol

from atcontract.protocol.cid import Cid, binary_length
from atcontract.protocol.limits import MAX_CBOR_BYTES, MAX_CID_BYTES


class Sliceable(Protocol):
    """Bytes, or a file that can be sliced like them."""

    def __len__(self) -> int: ...
    def __getitem__(self, span: slice, /) -> bytes: ...


# Python is quickest with integers of up to 30 bits.
CODE_MASK = 2**30 - 1


class Blocks(Mapping[Cid, bytes]):
    """A CAR's blocks in file order: a hash table of positions, at most 32 bytes for each block.

    `starts` and `lengths` locate the sections: each is a binary CID and then its block. `codes`
    has `hash(binary CID) & CODE_MASK` for each.
    """

    def __init__(
        self, data: Sliceable, starts: "array[int]", lengths: "array[int]", codes: Iterable[int]
    ) -> None:
        self._data, self._starts, self._lengths = data, starts, lengths
        self._codes = known = array("I")
        self._slots = slots = array("i", [-1]) * (2 << len(starts).bit_length())
        mask = len(slots) - 1
        for number, code in enumerate(codes):
            known.append(code)
            slot = code & mask
            while (other := slots[slot]) >= 0:
                if known[other] == code and self._cid_of(other) == self._cid_of(number):
                    lengths[number] = 0  # A repeat.
                    break
                slot -= 1  # Past the first slot, negative indexes wrap around.
            else:
                slots[slot] = number

    def find(self, link: bytes, most: int = MAX_CBOR_BYTES) -> bytes | None:
        """The block with this binary CID. None if it is absent, or over `most` bytes with it."""
        slots, code = self._slots, hash(link) & CODE_MASK
        slot = code & len(slots) - 1
        while (number := slots[slot]) >= 0:
            if self._codes[number] == code and (length := self._lengths[number]) <= most:
                start = self._starts[number]
                section = self._data[start : start + length]
                if (block := section.removeprefix(link)) != section:
                    return block
            slot -= 1
        return None

    def __getitem__(self, cid: Cid) -> bytes:
        block = self.find(cid.binary) if isinstance(cid, Cid) else None
        if block is None:
            raise KeyError(cid)
        return block

    def __iter__(self) -> Iterator[Cid]:
        return (self._cid_of(number) for number, length in enumerate(self._lengths) if length)

    def __len__(self) -> int:
        return len(self._lengths) - self._lengths.count(0)

    def _cid_of(self, number: int) -> Cid:
        start = self._starts[number]
        opening = self._data[start : start + MAX_CID_BYTES]
        return Cid(opening[: binary_length(opening)])


def finder(blocks: Mapping[Cid, bytes]) -> Callable[[bytes, int], bytes | None]:
    """`Blocks.find`, for any mapping of blocks."""
    if isinstance(blocks, Blocks):
        return blocks.find

    def find(link: bytes, most: int) -> bytes | None:
        block = blocks.get(Cid(link))
        return block if block is not None and len(link) + len(block) <= most else None

    return find
