"""Reading a CAR from a file that may be too large to hold in memory."""

import os
from mmap import ACCESS_READ, mmap
from typing import BinaryIO

from atcontract.protocol.car import Car, MapFunction, read_car

# A mapped file is quicker to read, but all of it then counts as memory in use.
MAPPED_BYTES = 64 * 2**20


def open_car(file: BinaryIO, *, map: MapFunction = map) -> Car:
    """As `read_car`. Blocks are read from the file when asked for, so it must stay open."""
    size = file.seek(0, os.SEEK_END)
    if 0 < size <= MAPPED_BYTES:
        return read_car(mmap(file.fileno(), 0, access=ACCESS_READ), map=map)
    return read_car(_FileBytes(file, size), map=map)


class _FileBytes:
    def __init__(self, file: BinaryIO, size: int) -> None:
        self._file, self._size = file, size

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, span: slice) -> bytes:
        if hasattr(os, "pread"):  # Forked workers share the file's position, so they cannot seek.
            return os.pread(self._file.fileno(), span.stop - span.start, span.start)
        self._file.seek(span.start)  # Windows, which does not fork.
        return self._file.read(span.stop - span.start)
