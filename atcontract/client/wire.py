"""Puts a request on the wire through httpx, exactly as it is written, and decodes the answer."""

import zlib
from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from contextlib import aclosing, asynccontextmanager
from functools import lru_cache

import httpx
from yarl import URL

from atcontract.client.connection import ResponseStream
from atcontract.client.errors import BrokenOff
from atcontract.client.exchange import Request

_USUAL = {"User-Agent": "atcontract", "Accept": "*/*", "Accept-Encoding": "gzip, deflate"}
_CHUNK = 2**16
_parsed = lru_cache(httpx.URL)


@asynccontextmanager
async def responding(
    client: httpx.AsyncClient, request: Request, extra_headers: Mapping[str, str]
) -> AsyncIterator[ResponseStream]:
    """The answer, as soon as its head is in. The request's own headers win over the others."""
    headers = {
        name.lower(): (name.encode(), value.encode(errors="surrogateescape"))
        for group in (_USUAL, extra_headers, request.headers)
        for name, value in group.items()
    }
    target = URL(request.url, encoded=True).raw_path_qs.encode(errors="surrogateescape")
    outgoing = httpx.Request(
        request.method,
        _parsed(request.origin),
        headers=list(headers.values()),
        content=request.body,
        extensions={"target": target},
    )
    async with aclosing(await client.send(outgoing, stream=True)) as response:
        yield response.extensions["stream"]


async def decoded(response: ResponseStream) -> AsyncGenerator[bytes]:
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
    except (httpx.TransportError, zlib.error) as problem:
        raise BrokenOff(str(problem)) from problem
    if inflater and not inflater.eof:
        raise BrokenOff("the answer broke off")
