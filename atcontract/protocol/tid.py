"""Timestamp identifiers: 53 bits of microseconds and a 10-bit clock id, in sortable base32."""

import random
import time
from datetime import UTC, datetime, timedelta

from atcontract.protocol.errors import ProtocolError
from atcontract.protocol.syntax import is_tid
from atcontract.protocol.text import shorten

_ALPHABET = "234567abcdefghijklmnopqrstuvwxyz"
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_CLOCK_ID = random.getrandbits(10)
_last = 0


def make_tid(microseconds: int, clock_id: int = 0) -> str:
    number = microseconds << 10 | clock_id
    return "".join(_ALPHABET[number >> shift & 31] for shift in range(60, -1, -5))


def tid_time(tid: str) -> datetime:
    """The moment that a TID encodes."""
    if not is_tid(tid):
        raise ProtocolError("SYN-08", f"{shorten(repr(tid), 40)} is not a TID")
    number = sum(_ALPHABET.index(digit) << 5 * place for place, digit in enumerate(reversed(tid)))
    return _EPOCH + timedelta(microseconds=number >> 10)


def next_tid() -> str:
    """A TID for now, above every one that this process made before."""
    global _last
    _last = max(_last + 1, time.time_ns() // 1000)
    return make_tid(_last, _CLOCK_ID)
