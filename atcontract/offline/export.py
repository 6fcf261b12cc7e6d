"""Opening an export on disk."""

from os import PathLike

from atcontract.protocol.car import Car, read_car
from atcontract.protocol.errors import InputError

File = str | PathLike[str]


def read_export(file: File) -> Car:
    try:
        with open(file, "rb") as stream:
            return read_car(stream)
    except OSError as problem:
        raise InputError(f"cannot read {file}: {problem.strerror}") from None
