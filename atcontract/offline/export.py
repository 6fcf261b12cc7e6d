"""Opening an export on disk."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from os import SEEK_END, PathLike
from typing import BinaryIO

from atcontract.offline.workers import parallel_map
from atcontract.protocol.car import Car, MapFunction
from atcontract.protocol.car_file import open_car
from atcontract.protocol.errors import InputError
from atcontract.protocol.limits import MAX_CBOR_BYTES

File = str | PathLike[str]

# Below this size, starting workers costs more time than they save.
PARALLEL_BYTES = 6 * 2**20

# Once it has freed this much at a time, glibc stops handing the memory of each large record back
# to the system, which can take a third of the time. These bytes are never touched.
bytes(2 * MAX_CBOR_BYTES)


@contextmanager
def open_export(
    file: File, meanwhile: Callable[[], object] = object
) -> Iterator[tuple[Car, MapFunction]]:
    """The CAR, and the `map` that suits its size. `meanwhile` is called while workers hash it."""
    try:
        with ExitStack() as stack:
            stream: BinaryIO = stack.enter_context(open(file, "rb"))
            if not stream.seekable():
                # Few inputs are pipes, and these take 4 ms to import.
                from shutil import copyfileobj
                from tempfile import TemporaryFile

                pipe, stream = stream, stack.enter_context(TemporaryFile())
                copyfileobj(pipe, stream)
            if stream.seek(0, SEEK_END) < PARALLEL_BYTES:
                yield open_car(stream), map
            else:
                yield open_car(stream, map=partial(parallel_map, first=meanwhile)), parallel_map
    except OSError as problem:
        raise InputError(f"cannot read {file}: {problem.strerror}") from None
