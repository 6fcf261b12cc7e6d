"""An open WebSocket."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from aiohttp import ClientWebSocketResponse, WSCloseCode, WSMsgType

from atcontract.client.errors import NoAnswer, Skip
from atcontract.client.exchange import Exchange
from atcontract.client.memory import Memory

# Above the 5 MB that the sync specification allows, so that a breach can be seen and reported.
MAX_FRAME = 8 * 2**20
_CLOSE_WAIT = 0.02


class UpgradeRefused(Skip):
    def __init__(self, exchange: Exchange) -> None:
        super().__init__(
            f"needs a WebSocket to {exchange.request.nsid}, but the upgrade got {exchange.outcome}"
        )
        self.exchange = exchange


@dataclass(frozen=True)
class Message:
    data: bytes
    binary: bool


class Socket:
    def __init__(
        self,
        connection: ClientWebSocketResponse[Literal[False]],
        handshake: Exchange,
        memory: Memory,
    ) -> None:
        self._connection = connection
        self.handshake = handshake
        self.memory = memory

    @property
    def close_code(self) -> int | None:
        return self._connection.close_code

    async def receive(self) -> Message | None:
        """The next message, or None once the connection has ended. Callers set the deadline."""
        message = await self._connection.receive()
        if message.type in (WSMsgType.BINARY, WSMsgType.TEXT):
            return Message(message.data, binary=message.type is WSMsgType.BINARY)
        if getattr(message.data, "code", None) == WSCloseCode.MESSAGE_TOO_BIG:
            raise NoAnswer(f"a frame is over the limit of {MAX_FRAME:,} bytes")
        return None

    async def send(self, data: bytes | str) -> None:
        try:
            if isinstance(data, str):
                await self._connection.send_str(data)
            else:
                await self._connection.send_bytes(data)
        except OSError as problem:
            raise NoAnswer(f"the stream no longer takes frames: {problem}") from problem

    async def close(self) -> None:
        """Say goodbye, and hang up whether or not the server answers.

        Left alone, aiohttp reads on for as long as frames come, and a server that is replaying
        its history may not look at our close frame until it has sent all of it.
        """
        with suppress(TimeoutError):
            async with asyncio.timeout(_CLOSE_WAIT):
                await self._connection.close()
