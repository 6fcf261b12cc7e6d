"""One frame of the firehose. Every accessor is safe on whatever a server sends."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, Self, TypeVar

from atcontract.client.exchange import Exchange
from atcontract.client.socket import Message
from atcontract.protocol.car import Car, read_car
from atcontract.protocol.cid import Cid
from atcontract.protocol.commit import Commit, read_commit
from atcontract.protocol.errors import ProtocolError
from atcontract.protocol.frames import ERROR, MESSAGE, decode_frame
from atcontract.protocol.text import shorten

T = TypeVar("T")


@dataclass(eq=False)
class Event:
    """One firehose frame, as far as it can be read."""

    data: bytes = field(repr=False)
    # The connection that brought it, to show with a finding.
    handshake: Exchange = field(repr=False)
    # Both are empty if the frame has a `problem`.
    header: dict[str, Any] = field(default_factory=dict)
    payload: dict[str, Any] = field(default_factory=dict, repr=False)
    problem: ProtocolError | None = None
    # Its place in the order of arrival on a shared subscription.
    number: int = 0

    @classmethod
    def read(cls, message: Message, handshake: Exchange) -> Self:
        try:
            if not message.binary:
                raise ProtocolError("STREAM-05", "the frame is text, not binary")
            frame = decode_frame(message.data)
        except ProtocolError as problem:
            # A copy, as the traceback would keep alive whatever was decoded.
            return cls(message.data, handshake, problem=type(problem)(problem.rule, str(problem)))
        return cls(message.data, handshake, frame.header, frame.payload)

    def get(self, name: str, kind: type[T]) -> T | None:
        """A field of the payload, if it has that type."""
        value = self.payload.get(name)
        return value if type(value) is kind else None

    @property
    def type(self) -> str | None:
        """Such as `#commit`. Only messages have one."""
        return self.header["t"] if self.header.get("op") == MESSAGE else None

    @property
    def is_error(self) -> bool:
        return self.header.get("op") == ERROR

    @property
    def seq(self) -> int | None:
        return self.get("seq", int)

    @property
    def did(self) -> str | None:
        return self.get("repo", str) or self.get("did", str)

    @property
    def rev(self) -> str | None:
        return self.get("rev", str)

    @property
    def time(self) -> datetime | None:
        try:
            return datetime.fromisoformat(self.get("time", str) or "").astimezone(UTC)
        except (ValueError, OverflowError):
            return None

    @property
    def ops(self) -> list[dict[str, Any]]:
        """As sent: `action`, `path`, and `cid` and `prev` as Cid objects."""
        return [op for op in self.get("ops", list) or () if isinstance(op, dict)]

    @property
    def paths(self) -> list[Any]:
        return [op.get("path") for op in self.ops]

    @cached_property
    def repeats_a_path(self) -> bool:
        return len(set(map(str, self.paths))) < len(self.paths)

    @cached_property
    def car(self) -> Car:
        """Raises ProtocolError."""
        return read_car(self.get("blocks", bytes) or b"")

    @cached_property
    def commit(self) -> Commit:
        """The signed commit of a #commit or #sync. Raises ProtocolError."""
        return read_commit(self.car)

    def announces(self, cid: str) -> bool:
        return self.type == "#commit" and str(self.get("commit", Cid)) == cid

    def __str__(self) -> str:
        if self.problem:
            return "an unreadable frame"
        if self.is_error:
            return shorten(f"the error frame {self.payload.get('error')!r}", 200)
        if self.type == "#info":
            return shorten(f"#info {self.payload.get('name')!r}", 200)
        return shorten(f"{self.type} with seq {self.seq} for {self.did}", 200)
