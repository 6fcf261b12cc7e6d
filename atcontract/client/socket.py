"""An open WebSocket."""

from collections import deque
from dataclasses import dataclass

from websockets.exceptions import PayloadTooBig
from websockets.frames import DATA_OPCODES, CloseCode, Frame, Opcode
from websockets.protocol import Protocol, Side, State
from websockets.utils import accept_key, generate_key

from atcontract.client.connection import ResponseStream
from atcontract.client.errors import BrokenPrerequisite, NoAnswer, TooLarge
from atcontract.client.exchange import Exchange
from atcontract.client.memory import Memory

# Above the 5 MB that the sync specification allows, so that a breach can be seen and reported.
MAX_FRAME = 8 * 2**20


class UpgradeRefused(BrokenPrerequisite):
    """The server answered a WebSocket handshake with something other than 101."""

    def __init__(self, exchange: Exchange) -> None:
        super().__init__(
            f"needs a WebSocket to {exchange.request.nsid}, but the upgrade got {exchange.outcome}"
        )
        self.exchange = exchange


@dataclass(frozen=True)
class Message:
    """One WebSocket message, put together from its fragments."""

    data: bytes
    binary: bool


def upgrade_headers() -> dict[str, str]:
    return {
        "Upgrade": "websocket",
        "Connection": "Upgrade",
        "Sec-WebSocket-Version": "13",
        "Sec-WebSocket-Key": generate_key(),
    }


class Socket:
    """Speaks WebSocket on the connection of a request that was upgraded."""

    def __init__(self, response: ResponseStream, handshake: Exchange, memory: Memory) -> None:
        key = handshake.request.headers["Sec-WebSocket-Key"]
        if response.headers.get("Sec-WebSocket-Accept") != accept_key(key):
            raise NoAnswer("the answer is not a valid WebSocket handshake", handshake.request)
        self.handshake = handshake
        self.memory = memory
        # Counted while `receive` is awaited.
        self.pongs = 0
        self.connection = response.connection
        self._protocol = Protocol(Side.CLIENT, max_size=MAX_FRAME)
        self._messages: deque[Message] = deque()
        self._partial, self._binary = bytearray(), True
        self._take(response.rest)

    @property
    def close_code(self) -> int | None:
        if self._protocol.state is State.OPEN:
            return None
        closing = self._protocol.close_rcvd
        return int(closing.code if closing else CloseCode.ABNORMAL_CLOSURE)

    async def receive(self) -> Message | None:
        """The next message, or None once the connection has ended. Callers set the deadline."""
        while not self._messages and self._protocol.state is State.OPEN:
            if data := await self.connection.read():
                self._take(data)
            else:
                self._protocol.receive_eof()
        if self._messages:
            return self._messages.popleft()
        if isinstance(self._protocol.parser_exc, PayloadTooBig):
            raise TooLarge(f"a frame is over the limit of {MAX_FRAME:,} bytes")
        return None

    async def send(self, data: bytes | str) -> None:
        self._require_open()
        if isinstance(data, str):
            self._protocol.send_text(data.encode())
        else:
            self._protocol.send_binary(data)
        self._flush()

    async def ping(self) -> None:
        self._require_open()
        self._protocol.send_ping(b"")
        self._flush()

    def close(self) -> None:
        """Say goodbye without waiting: a server that replays its history may not answer soon."""
        if self._protocol.state is State.OPEN:
            self._protocol.send_close(CloseCode.NORMAL_CLOSURE)
            self._flush()

    def _require_open(self) -> None:
        if self._protocol.state is not State.OPEN or self.connection.transport.is_closing():
            raise NoAnswer("the stream no longer takes frames")

    def _take(self, data: bytes) -> None:
        self._protocol.receive_data(data)
        for frame in self._protocol.events_received():
            if isinstance(frame, Frame) and frame.opcode is Opcode.PONG:
                self.pongs += 1
            elif isinstance(frame, Frame) and frame.opcode in DATA_OPCODES:
                if frame.opcode is not Opcode.CONT:
                    self._binary = frame.opcode is Opcode.BINARY
                self._partial += frame.data
                if frame.fin:
                    self._messages.append(Message(bytes(self._partial), self._binary))
                    self._partial.clear()
        self._flush()

    def _flush(self) -> None:
        outgoing = b"".join(self._protocol.data_to_send())
        # A server that pings and never reads must not fill our memory with pongs.
        if self.connection.unsent < MAX_FRAME:
            self.connection.write(outgoing)
