"""Puts a request on the wire through httpx, exactly as it is written, and decodes the answer."""

import zlib
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Mapping
from contextlib import aclosing, asynccontextmanager
from functools import lru_cache
from typing import IO

import httpx
from yarl import URL

from atcontract.client.connection import ResponseStream
from atcontract.client.deadline import Watch
from atcontract.client.errors import BrokenOff, TooLarge
from atcontract.client.exchange import Request
from atcontract.client.memory import Memory

_USUAL = {"User-Agent": "atcontract", "Accept": "*/*", "Accept-Encoding": "gzip, deflate"}
_CHUNK = 2**16
_parsed = lru_cache(httpx.URL)


class _NoCookies(httpx.Cookies):
    def extract_cookies(self, response: httpx.Response) -> None:
        pass


class CookielessClient(httpx.AsyncClient):
    """Does not look for cookies, which is a sixth of the CPU time of a request."""

    cookies = _NoCookies()  # type: ignore[override]


@asynccontextmanager
async def responding(
    client: httpx.AsyncClient,
    request: Request,
    origin: str,
    extra_headers: Mapping[str, str],
    watch: Watch,
) -> AsyncIterator[ResponseStream]:
    """The answer from `origin`, as soon as its head is in."""
    own = {name.lower() for name in request.headers}
    added = {name.lower(): (name, value) for name, value in (_USUAL | dict(extra_headers)).items()}
    headers = [*(pair for name, pair in added.items() if name not in own), *request.headers.items()]
    target = URL(request.url, encoded=True).raw_path_qs.encode(errors="surrogateescape")
    outgoing = httpx.Request(
        request.method,
        _parsed(origin),
        headers=[(name.encode(), text.encode(errors="surrogateescape")) for name, text in headers],
        content=_of_unknown_length(request.body or b"") if request.chunked else request.body,
        extensions={"target": target, "watch": watch},
    )
    async with aclosing(await client.send(outgoing, stream=True)) as response:
        yield response.extensions["stream"]


async def _of_unknown_length(body: bytes) -> AsyncIterator[bytes]:
    yield body


async def read_body(
    response: ResponseStream, request: Request, memory: Memory
) -> tuple[bytes, bool]:
    """The body, and whether it was truncated."""
    pieces: list[bytes] = []

    def keep(piece: bytes) -> None:
        memory.count_read(len(piece))
        pieces.append(piece)

    truncated = await _copy(response, request, keep)
    return b"".join(pieces), truncated


async def save_body(response: ResponseStream, request: Request, file: IO[bytes]) -> bool:
    """Make the body the file's whole content. Returns whether it was truncated."""
    length = response.headers.get("Content-Length", "")
    if length.isdecimal() and int(length) > request.max_body and not request.truncate:
        raise _too_large(request)
    file.seek(0)
    file.truncate()
    truncated = await _copy(response, request, file.write)
    file.flush()
    file.seek(0)
    return truncated


async def _copy(
    response: ResponseStream, request: Request, write: Callable[[bytes], object]
) -> bool:
    room = request.max_body
    async with aclosing(_decoded(response)) as pieces:
        async for piece in pieces:
            write(piece[:room])
            if (room := room - len(piece)) < 0:
                if request.truncate:
                    return True
                raise _too_large(request)
    return False


def _too_large(request: Request) -> TooLarge:
    return TooLarge(f"the answer is over the limit of {request.max_body:,} bytes")


async def _decoded(response: ResponseStream) -> AsyncGenerator[bytes]:
    """The body in small pieces. httpx's own decoder can hand over 64 MiB at once."""
    encoding = response.headers.get("Content-Encoding", "").lower()
    inflater = None
    try:
        async for chunk in response:
            if encoding in ("br", "zstd"):
                raise BrokenOff(f"the answer is encoded as {encoding}, which was not asked for")
            if encoding not in ("gzip", "deflate"):
                yield chunk
                continue
            while chunk:
                if inflater is None or inflater.eof:
                    # Some servers send deflate without the zlib header that it should have.
                    bare = encoding == "deflate" and chunk[0] & 0x0F != zlib.DEFLATED
                    inflater = zlib.decompressobj(-zlib.MAX_WBITS if bare else 32 + zlib.MAX_WBITS)
                while not inflater.eof and (piece := inflater.decompress(chunk, _CHUNK)):
                    yield piece
                    chunk = inflater.unconsumed_tail
                chunk = inflater.unused_data
    except zlib.error as problem:
        raise BrokenOff(f"the answer is not valid {encoding} ({problem})") from problem
    if inflater and not inflater.eof:
        raise BrokenOff("the answer broke off")
