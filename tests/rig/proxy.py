"""The proxy at the server's public address. With no fault set, it changes nothing."""

import asyncio
import inspect
from contextlib import asynccontextmanager, suppress
from hashlib import sha256

import aiohttp
from aiohttp import web

from atcontract.client.hosting import listening
from atcontract.protocol.frames import Frame, encode_frame
from atcontract.protocol.keys import PrivateKey
from tests.rig.call import Call, HangUp, Untouched

# Limits are for the server behind to enforce.
_LENIENT = {"auto_decompress": False, "max_line_size": 1 << 20, "max_field_size": 1 << 20}
_CONNECTION_LOST = (HangUp, aiohttp.ClientError, ConnectionError)


class _ExactResponse(web.StreamResponse):
    """Leaves out the headers that aiohttp would add."""

    async def _prepare_headers(self):
        absent = [name for name in ("Content-Type", "Date", "Server") if name not in self.headers]
        await super()._prepare_headers()
        for name in absent:
            self.headers.popall(name, None)


class Proxy:
    def __init__(self):
        self.stack = None
        self._keys = {}
        self.use(None)

    def use(self, fault):
        self.fault, self.state, self.crashes = fault, {}, []

    def signing_key(self, did):
        if did not in self._keys:
            shard = sha256(did.encode()).hexdigest()[:2]
            file = self.stack.folder / "pds" / "actors" / shard / did / "key"
            self._keys[did] = PrivateKey("k256", file.read_bytes())
        return self._keys[did]

    @asynccontextmanager
    async def serving(self):
        """Yields the ports that stand for the PDS and for the PLC directory."""
        async with (
            aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=3),
                cookie_jar=aiohttp.DummyCookieJar(),
                skip_auto_headers=("Accept", "Accept-Encoding", "User-Agent"),
                auto_decompress=False,
            ) as self.session,
            listening(lambda r: self._answer(r, self.stack.direct_url), **_LENIENT) as pds,
            listening(lambda r: self._answer(r, self.stack.plc_url, "plc"), **_LENIENT) as plc,
        ):
            yield pds, plc

    async def _answer(self, request, upstream, prefix=""):
        crashes = self.crashes
        try:
            call = Call(request, await request.content.read(), upstream, self)
            async with call.held:
                handler = self.fault and self.fault.handler_for(prefix + call.path)
                reply = await _apply(handler, call)
                send = _send_stream if reply.messages else _send
                return await send(request, reply, call)
        except Exception as problem:
            if not isinstance(problem, _CONNECTION_LOST):
                crashes.append(problem)
            if request.transport:
                request.transport.close()
            return web.Response()


async def _apply(handler, call):
    if inspect.isasyncgenfunction(handler):
        return await _apply_to_stream(handler, call)
    if handler:
        call.headers.popall("Accept-Encoding", None)
        with suppress(Untouched):
            if reply := await handler(call):
                return reply
    return call.reply or await call.forward()


async def _apply_to_stream(handler, call):
    # Subscribed first, or a write made just after the client's handshake could be missed.
    reply = await call.forward()
    if reply.messages:
        reply.messages = handler(call)
    return reply


async def _send(request, reply, _call):
    body = b"" if request.method == "HEAD" else reply.body
    response = _ExactResponse(status=reply.status, headers=reply.headers)
    if "Content-Length" in reply.headers and request.method != "HEAD":
        response.content_length = len(body)
    await response.prepare(request)
    if reply.chunks:
        async for chunk in reply.chunks:
            await response.write(chunk)
    if reply.cut_after is not None:
        await response.write(body[: reply.cut_after])
        raise HangUp
    await response.write_eof(body)
    return response


async def _send_stream(request, reply, call):
    client = web.WebSocketResponse(
        compress=False, max_msg_size=0, timeout=1, autoping=reply.answers_pings
    )
    await client.prepare(request)

    async def downwards():
        async for message in reply.messages:
            data = encode_frame(message) if isinstance(message, Frame) else message
            await (client.send_str if isinstance(data, str) else client.send_bytes)(data)
        if reply.close_code == aiohttp.WSCloseCode.ABNORMAL_CLOSURE:
            raise HangUp

    async def upwards():
        async for message in client:
            if call.socket and message.type is aiohttp.WSMsgType.TEXT:
                await call.socket.send_str(message.data)
            elif call.socket and message.type is aiohttp.WSMsgType.BINARY:
                await call.socket.send_bytes(message.data)

    directions = [asyncio.create_task(downwards()), asyncio.create_task(upwards())]
    try:
        ended, _ = await asyncio.wait(directions, return_when=asyncio.FIRST_COMPLETED)
        ended.pop().result()
        await client.close(code=reply.close_code)
    finally:
        for direction in directions:
            direction.cancel()
    return client
