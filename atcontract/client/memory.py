"""Bounds what a server's answers take up once parsed, which can be twenty times their length."""

import gc
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from sys import getsizeof
from traceback import clear_frames

from atcontract.client.errors import TooLarge
from atcontract.protocol.limits import MAX_NESTING

MAX_VALUES = 200_000
MAX_RUN_BYTES = 256 * 2**20
MAX_HELD = 192 * 2**20
TOO_DEEP = f"the answer is nested more than {MAX_NESTING} levels deep"


class Memory:
    """Counts the answers and frames of a run for as long as anything refers to them."""

    def __init__(self) -> None:
        self._free = MAX_HELD
        self._unread = MAX_RUN_BYTES

    def count_read(self, size: int) -> None:
        self._unread -= size
        if self._unread < 0:
            raise TooLarge(f"the run has read its limit of {MAX_RUN_BYTES:,} bytes")

    def hold(self, holder: object, raw: bytes, parsed: object) -> None:
        # Twice, as the bytes are often kept again as text or blocks.
        size = 2 * len(raw) + _size(parsed)
        if size > self._free:
            gc.collect()
        if size > self._free:
            raise TooLarge(f"the run holds its limit of {MAX_HELD:,} bytes of answers")
        self._free -= size
        weakref.finalize(holder, self._release, size).atexit = False

    def make_room(self) -> None:
        self._free = max(self._free, MAX_HELD // 8)
        self._unread = max(self._unread, MAX_RUN_BYTES // 8)

    def _release(self, size: int) -> None:
        self._free += size


@contextmanager
def letting_go() -> Iterator[None]:
    """Keep a traceback from holding on to the very answer that was refused."""
    try:
        yield
    except TooLarge as problem:
        clear_frames(problem.__traceback__)
        raise


def _size(parsed: object) -> int:
    """Goes level by level, so that no depth can overflow the stack."""
    level, size, count = [parsed], 0, 0
    for _ in range(MAX_NESTING + 1):
        count += len(level)
        if count > MAX_VALUES:
            raise TooLarge(f"the answer holds over {MAX_VALUES:,} values")
        size += sum(map(getsizeof, level))
        below: list[object] = []
        for value in level:
            if isinstance(value, dict):
                size += sum(map(getsizeof, value))
                below += value.values()
            elif isinstance(value, list):
                below += value
        if not below:
            return size
        level = below
    raise TooLarge(TOO_DEEP)
