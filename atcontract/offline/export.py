"""Opening an export on disk, and going through its records in bounded memory."""

from collections.abc import Iterator
from os import PathLike

from atcontract.protocol.car import Blocks, Car, read_car
from atcontract.protocol.cid import Cid
from atcontract.protocol.errors import InputError
from atcontract.protocol.mst import walk
from atcontract.protocol.records import Entries

File = str | PathLike[str]
_BATCH_SIZE = 1024


def read_export(file: File) -> Car:
    try:
        with open(file, "rb") as stream:
            return read_car(stream)
    except OSError as problem:
        raise InputError(f"cannot read {file}: {problem.strerror}") from None


def entry_batches(blocks: Blocks, root: Cid) -> Iterator[Entries]:
    """The checked tree's paths and binary record CIDs, in no set order."""
    paths: list[bytes] = []
    links: list[bytes] = []
    for _, node in walk(blocks, root):
        paths += node.keys
        links += node.values
        if len(paths) >= _BATCH_SIZE:
            yield paths, links
            paths, links = [], []
    yield paths, links
