"""Files to upload. Each is made from a salt, so that no account has it already."""

import struct
import zlib
from dataclasses import dataclass
from functools import cached_property
from random import Random
from typing import Any

from atcontract.client.forms import OPAQUE
from atcontract.protocol.cid import Cid


@dataclass(frozen=True)
class MediaFile:
    """Bytes to upload, and the types that a server may report for them."""

    name: str
    data: bytes
    # The Content-Type of the upload.
    declared: str
    # Other types that suit the bytes.
    also: tuple[str, ...] = ()

    @cached_property
    def cid(self) -> str:
        return str(Cid.for_raw(self.data))

    @property
    def reference(self) -> dict[str, Any]:
        """The blob object of a server that keeps the declared type."""
        ref, size = {"$link": self.cid}, len(self.data)
        return {"$type": "blob", "ref": ref, "mimeType": self.declared, "size": size}


def binary(salt: str, size: int = 100) -> MediaFile:
    data = b"\0\x01\xfe\x80" + Random(salt).randbytes(size - 5) + b"\0"
    return MediaFile("binary data", data, OPAQUE)


def png(salt: str, size: int = 1000) -> MediaFile:
    """A real image of grey noise, of exactly this many bytes (at least 1,000).

    A small one is what a server is surest to accept, so checks that are not about types use that.
    """

    def chunk(kind: bytes, body: bytes) -> bytes:
        return struct.pack(f">I{len(body) + 4}sI", len(body), kind + body, zlib.crc32(kind + body))

    noise, side = Random(salt), int((size * 0.9) ** 0.5) - 4
    rows = b"".join(b"\0" + noise.randbytes(side) for _ in range(side))
    start = b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", struct.pack(">II5B", side, side, 8, 0, 0, 0, 0))
    start += chunk(b"IDAT", zlib.compress(rows, 0))
    comment = b"Comment\0".ljust(size - len(start) - 24, b".")
    data = start + chunk(b"tEXt", comment) + chunk(b"IEND", b"")
    return MediaFile(f"a PNG of {size:,} bytes", data, "image/png")


def jpeg(salt: str, size: int) -> MediaFile:
    """A real image of one grey block, filled out with comments to about this many bytes."""

    def segment(marker: int, body: bytes) -> bytes:
        return struct.pack(">BBH", 0xFF, marker, len(body) + 2) + body

    noise = Random(salt)
    one_code = b"\x01" + bytes(16)
    parts = [
        b"\xff\xd8",
        segment(0xE0, b"JFIF\0\x01\x01\0\0\x01\0\x01\0\0"),
        *(segment(0xFE, noise.randbytes(996)) for _ in range(size // 1000)),
        segment(0xDB, b"\0" + b"\x01" * 64),
        segment(0xC0, b"\x08\0\x08\0\x08\x01\x01\x11\0"),
        segment(0xC4, b"\0" + one_code + b"\x10" + one_code),
        segment(0xDA, b"\x01\x01\0\0\x3f\0"),
        b"\x3f\xff\xd9",
    ]
    return MediaFile(f"a JPEG of about {size:,} bytes", b"".join(parts), "image/jpeg")


def mp4(salt: str, size: int) -> MediaFile:
    """Noise in an MP4 container."""
    start = b"\0\0\0\x18ftypisom\0\0\x02\0isommp41" + struct.pack(">I4s", size - 24, b"mdat")
    data = start + Random(salt).randbytes(size - len(start))
    return MediaFile(f"an MP4 of {size:,} bytes", data, "video/mp4", ("application/mp4",))
