"""Event-stream frames: a CBOR header, then a CBOR payload."""

from dataclasses import dataclass
from typing import Any

from atcontract.protocol import cbor
from atcontract.protocol.errors import ProtocolError

MESSAGE = 1
ERROR = -1


@dataclass(frozen=True, slots=True)
class Frame:
    """One WebSocket message of an event stream, decoded."""

    header: dict[str, Any]
    payload: dict[str, Any]

    @property
    def op(self) -> int:
        return int(self.header["op"])

    @property
    def type(self) -> str | None:
        """A message's short type, such as `#commit`. Other frames have none."""
        return self.header["t"] if self.op == MESSAGE else None

    @property
    def is_error(self) -> bool:
        return self.op == ERROR


def decode_frame(data: bytes) -> Frame:
    """Read a frame. Unknown ops and types pass, since consumers are told to ignore them."""
    part = "header"
    try:
        header, length = cbor.decode_first(data)
        part = "payload"
        payload = cbor.decode(data[length:])
    except ProtocolError as problem:
        raise type(problem)("STREAM-05", f"the frame's {part}: {problem}") from None
    if not isinstance(header, dict) or not isinstance(payload, dict):
        raise ProtocolError("STREAM-05", "the frame's header and payload are not both objects")
    if type(header.get("op")) is not int:
        raise ProtocolError("STREAM-06", "the frame's header has no integer op")
    if header["op"] == MESSAGE and not isinstance(header.get("t"), str):
        raise ProtocolError("STREAM-07", "a message's header has no string t")
    return Frame(header, payload)


def encode_frame(frame: Frame) -> bytes:
    return cbor.encode(frame.header) + cbor.encode(frame.payload)
