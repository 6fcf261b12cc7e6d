"""One request and its answer."""

import json
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cached_property
from typing import Any, TypeVar

from multidict import CIMultiDict, MultiMapping
from yarl import URL

from atcontract.client.errors import BrokenPrerequisite, Forbidden, TooLarge
from atcontract.client.memory import TOO_DEEP
from atcontract.protocol.text import shorten

MAX_BODY = 4 * 2**20

T = TypeVar("T")
Send = Callable[["Request"], Awaitable["Exchange"]]
# Adds credentials to a request and sends it, more than once if they need renewing.
Auth = Callable[["Request", Send], Awaitable["Exchange"]]


def origin_of(url: str) -> str:
    return str(URL(url).origin())


@dataclass(frozen=True)
class Request:
    """What to send, and how to treat the answer. The URL is sent as it is written."""

    method: str
    url: str
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    body: bytes | None = field(default=None, repr=False)
    auth: Auth | None = field(default=None, repr=False)
    max_body: int = MAX_BODY
    # Keep the first `max_body` bytes of a longer answer instead of giving up on it.
    truncate: bool = False
    wait_out_429: bool = True
    # False where the answer is not the endpoint's own, so its lexicon does not bind it.
    audited: bool = True

    @cached_property
    def origin(self) -> str:
        return origin_of(self.url)

    @cached_property
    def nsid(self) -> str | None:
        path = URL(self.url).path
        return path.removeprefix("/xrpc/") if path.startswith("/xrpc/") else None

    def with_headers(self, headers: Mapping[str, str]) -> "Request":
        return replace(self, headers={**self.headers, **headers})


@dataclass(frozen=True)
class Authorization:
    """A fixed Authorization header that goes to one origin only."""

    origin: str
    value: str = field(repr=False)

    async def __call__(self, request: Request, send: Send) -> "Exchange":
        if request.origin != self.origin:
            raise Forbidden(f"a credential for {self.origin} may not go to {request.origin}")
        return await send(request.with_headers({"Authorization": self.value}))


@dataclass(frozen=True)
class Exchange:
    """A request and the answer that it got, whatever its status."""

    request: Request
    status: int
    headers: MultiMapping[str] = field(default_factory=CIMultiDict, repr=False)
    body: bytes = field(default=b"", repr=False)
    truncated: bool = False
    seconds: float = 0.0
    received_at: float = field(default_factory=time.time)

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def media_type(self) -> str:
        return self.headers.get("Content-Type", "").partition(";")[0].strip().lower()

    @property
    def text(self) -> str:
        return self.body.decode(errors="replace")

    @cached_property
    def json(self) -> Any:
        """The parsed body, or None if it is not JSON."""
        try:
            return json.loads(self.body)
        except ValueError:
            return None
        except RecursionError:
            raise TooLarge(TOO_DEEP) from None

    @property
    def error(self) -> str | None:
        """The error name of a refusal."""
        name = None if self.ok else self.get("error")
        return name if isinstance(name, str) else None

    @property
    def outcome(self) -> str:
        """Such as `200` or `400 InvalidSwap`."""
        return f"{self.status} {shorten(self.error, 80)}" if self.error else str(self.status)

    @property
    def from_gateway(self) -> bool:
        """Whether something in front of the server answered in its place."""
        return self.status in (502, 503, 504) and self.error is None

    @property
    def date(self) -> datetime | None:
        """The Date header, if it can be read."""
        try:
            return parsedate_to_datetime(self.headers.get("Date", "")).astimezone(UTC)
        except (ValueError, OverflowError):
            return None

    def get(self, *path: str | int) -> Any:
        """The value at a path in the JSON body, or None where the path leads nowhere."""
        value: Any = self.json
        for step in path:
            container: type[Any] = dict if isinstance(step, str) else list
            if not isinstance(value, container):
                return None
            try:
                value = value[step]
            except LookupError:
                return None
        return value

    def require(self) -> "Exchange":
        """Insist on success, for a call that the work rests on but is not about."""
        if not self.ok:
            raise BrokenPrerequisite(
                f"needs {self._name} to succeed, but it answered {self.summary}"
            )
        return self

    def need(self, kind: type[T], *path: str | int) -> T:
        """The value at a path of a successful answer. Without it, the work is skipped."""
        value = self.require().get(*path)
        if type(value) is not kind:
            where = ".".join(map(str, path)) or "the body"
            raise BrokenPrerequisite(f"needs {self._name} to give a {kind.__name__} as {where}")
        return value

    @property
    def summary(self) -> str:
        """The outcome and the server's own explanation."""
        message = None if self.ok else self.get("message") or self.get("error_description")
        if not isinstance(message, str):
            return self.outcome
        return f"{self.outcome}: {shorten(message, 1000)}"

    @property
    def _name(self) -> str:
        return self.request.nsid or self.request.url.partition("?")[0]
