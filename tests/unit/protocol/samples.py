"""Repositories, trees and damage for the tests of the binary formats."""

import json
import os
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import pytest

from atcontract.protocol import cbor
from atcontract.protocol.cid import Cid
from atcontract.protocol.errors import ProtocolError
from atcontract.protocol.keys import PrivateKey
from atcontract.protocol.mst_node import layer_of

DID = "did:web:repo.test"
NOTE = "com.example.note"
KEY = PrivateKey("k256", b"\x01" * 32)
LINK = Cid.for_cbor(b"\xa0")


def vectors(name):
    if not (folder := os.environ.get("ATCONTRACT_INTEROP")):
        pytest.skip("set ATCONTRACT_INTEROP to the interop vectors")
    return json.loads(Path(folder, name).read_text(encoding="utf-8"))


@contextmanager
def breaks(rule, match=None):
    with pytest.raises(ProtocolError, match=match) as caught:
        yield
    assert caught.value.rule == rule, caught.value


def notes(number):
    return {f"{NOTE}/{index:04}": {"$type": NOTE, "index": index} for index in range(number)}


def blob(content, **changes):
    fields = {"ref": Cid.for_raw(content), "mimeType": "image/png", "size": len(content)}
    return {"$type": "blob", **fields, **changes}


def path_in_layer(layer, start):
    return next(path for n in count() if layer_of(path := f"{NOTE}/{start}{n}") == layer)


class Store(dict):
    def add(self, value):
        block = value if isinstance(value, bytes) else cbor.encode(value)
        self[Cid.for_cbor(block)] = block
        return Cid.for_cbor(block)


def random_value(rng, depth=0):
    scalars = [
        None,
        rng.random() < 0.5,
        rng.randrange(-(2 ** (bits := rng.choice([4, 8, 16, 32, 63]))), 2**bits),
        "".join(rng.choices("ab;$é日🙂ع", k=rng.choice([0, 3, 30]))),
        rng.randbytes(rng.choice([0, 5, 36])),
        LINK,
        LINK.binary,
        blob(rng.randbytes(2)),
    ]
    if depth > 2 or rng.random() < 0.6:
        return rng.choice(scalars)
    items = [random_value(rng, depth + 1) for _ in range(rng.randrange(4))]
    if rng.random() < 0.5:
        return items
    typed = {"$type": "x"} if rng.random() < 0.3 else {}
    return typed | dict(zip(rng.sample(["a", "b", "é", "long", ""], 4), items, strict=False))


_TELLING_BYTES = bytes.fromhex("00011718191b203b40415860617f80819fa0a1a4bfc2d82af4f6f7f9fbff")


def mutated(rng, data):
    """One to three small edits, leaning to the bytes that mean most in CBOR."""
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 1, 2, 3])):
        at = rng.randrange(len(data) + 1)
        here = data[at] if at < len(data) else 0
        other = rng.randrange(len(data) + 1)
        removed, added = rng.choice(
            [
                (1, [rng.choice(_TELLING_BYTES)]),
                (1, [here ^ 1 << rng.randrange(8)]),
                (1, [here & 0xE0 | 24, here & 0x1F]),  # the same head, one byte too wide
                (1, [rng.choice(b"\x1b\x3b\xfb"), *rng.randbytes(8)]),
                (0, [rng.choice(_TELLING_BYTES)]),
                (0, data[other : other + rng.randrange(60)]),
                (rng.choice([1, 2, 5, 41, len(data)]), []),
            ]
        )
        data[at : at + removed] = bytes(added)
    return bytes(data)
