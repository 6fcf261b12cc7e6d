"""One HTTP/1.1 connection: its bytes, and the answer that llhttp parses from them."""

import asyncio
import ssl
from collections.abc import AsyncIterator, Callable
from typing import cast

import httptools
import httpx
from multidict import CIMultiDict

from atcontract.client.errors import BrokenOff, Dropped, NoAnswer

MAX_HEAD = 2**18
_READ_AHEAD = 4


class Connection(asyncio.Protocol):
    """A byte stream. Unlike asyncio's own, it keeps an answer that came just before a reset."""

    def __init__(self) -> None:
        self._chunks: asyncio.Queue[bytes] = asyncio.Queue()
        self._lost = False
        self._received = self._written = 0
        self.certificate_period: tuple[float, float] | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        # The socket's transport, and each layer of TLS over it.
        self._layers = [self.transport]

    def data_received(self, data: bytes) -> None:
        self._received += len(data)
        self._chunks.put_nowait(data)
        if self._chunks.qsize() >= _READ_AHEAD:
            self.transport.pause_reading()

    def connection_lost(self, _problem: Exception | None) -> None:
        self._lost = True
        self._chunks.put_nowait(b"")

    @property
    def quiet(self) -> bool:
        """Whether it is open, with nothing unread."""
        return self._chunks.empty() and not self.transport.is_closing()

    @property
    def unsent(self) -> int:
        return 0 if self._lost else sum(layer.get_write_buffer_size() for layer in self._layers)

    @property
    def moved(self) -> int:
        """The bytes that have gone either way so far."""
        return self._received + self._written - self.unsent

    async def read(self) -> bytes:
        """The next bytes, or none at the end."""
        if self._chunks.empty():
            if self._lost:
                return b""
            self.transport.resume_reading()
        return await self._chunks.get()

    def write(self, data: bytes) -> None:
        if not self.transport.is_closing():
            self._written += len(data)
            self.transport.write(data)

    async def start_tls(self, trust: ssl.SSLContext, host: str) -> None:
        secured = await asyncio.get_running_loop().start_tls(
            self.transport, self, trust, server_hostname=host.rstrip(".")
        )
        self.transport = cast(asyncio.Transport, secured)
        self._layers.append(self.transport)

    def close(self) -> None:
        self.transport.abort()


class ResponseStream(httpx.AsyncByteStream):
    """One answer as it arrives. The `on_` methods are the parser's callbacks."""

    def __init__(
        self, connection: Connection, method: str, keep: Callable[[Connection], None]
    ) -> None:
        self.connection = connection
        self.status = 0
        self.headers: CIMultiDict[str] = CIMultiDict()
        # What came after the head of an upgrade.
        self.rest = b""
        self._keep = keep
        self._bodiless = method in ("HEAD", "CONNECT")
        self._body: list[bytes] = []
        self._complete = self._reusable = False
        self._parser = httptools.HttpResponseParser(self)
        self._parser.set_dangerous_leniencies(
            lenient_headers=True,
            lenient_optional_cr_before_lf=True,
            lenient_spaces_after_chunk_size=True,
        )

    def on_message_begin(self) -> None:
        self._reusable = False

    def on_header(self, name: bytes, value: bytes) -> None:
        if not self.status:
            self.headers.add(name.decode("latin-1"), value.decode(errors="surrogateescape").strip())

    def on_headers_complete(self) -> None:
        status = self._parser.get_status_code()
        if not self.status and (status >= 200 or status == 101):
            self.status, self._complete = status, self._bodiless
        elif not self.status:
            self.headers.clear()

    def on_body(self, body: bytes) -> None:
        if not self._complete:
            self._body.append(body)

    def on_message_complete(self) -> None:
        if self.status and not self._complete:
            self._complete = True
            self._reusable = self.status != 101 and self._parser.should_keep_alive()

    async def read_head(self) -> None:
        size = 0
        while not self.status:
            if size > MAX_HEAD:
                raise NoAnswer(f"the headers are over {MAX_HEAD:,} bytes")
            if not (data := await self.connection.read()):
                raise Dropped("the server closed the connection")
            size += len(data)
            self._feed(data)

    async def __aiter__(self) -> AsyncIterator[bytes]:
        without_body = 0
        while self._body or not self._complete:
            if self._body:
                chunk, self._body, without_body = b"".join(self._body), [], 0
                yield chunk
            elif without_body > MAX_HEAD:
                raise BrokenOff(f"the trailers are over {MAX_HEAD:,} bytes")
            elif data := await self.connection.read():
                without_body += len(data)
                self._feed(data)
            elif "Content-Length" in self.headers or "Transfer-Encoding" in self.headers:
                raise BrokenOff("the answer broke off")
            else:
                return

    async def aclose(self) -> None:
        # A server may answer before it has read all of the request.
        if self._reusable and not self.connection.unsent:
            self._keep(self.connection)
        else:
            self.connection.close()
        # The parser refers back to this object, which would keep both until a collection.
        del self._parser

    def _feed(self, data: bytes) -> None:
        try:
            self._parser.feed_data(data)
        except httptools.HttpParserUpgrade as upgrade:
            self.rest = data[upgrade.args[0] :]
        except httptools.HttpParserError as problem:
            self._reusable = False
            if not self._complete:
                kind = BrokenOff if self.status else NoAnswer
                raise kind(f"the answer is not valid HTTP ({problem})") from None
