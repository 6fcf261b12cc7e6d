"""One request and its answer."""

import json
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cached_property
from typing import IO, Any, TypeVar

from multidict import CIMultiDict, MultiMapping
from yarl import URL

from atcontract.client.errors import BrokenPrerequisite, Forbidden, GatewayError, TooLarge
from atcontract.client.memory import TOO_DEEP
from atcontract.client.work import Work, work_in_hand
from atcontract.protocol.text import shorten

MAX_BODY = 4 * 2**20
# 520 to 530 are what Cloudflare says when it cannot get an answer from the server.
_GATEWAY_STATUSES = frozenset({502, 503, 504, *range(520, 531)})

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
    # Names that differ only in case are sent as two headers.
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    body: bytes | None = field(default=None, repr=False)
    auth: Auth | None = field(default=None, repr=False)
    max_body: int = MAX_BODY
    # Keep the first `max_body` bytes of a longer answer instead of giving up on it.
    truncate: bool = False
    # False to take every answer as it comes, a 429 or a gateway's too.
    retry: bool = True
    # Whether carrying it out twice does no harm, where its method does not tell.
    repeatable: bool | None = None
    # Send the body in chunks, with no Content-Length.
    chunked: bool = False
    # A file for the body of a success, which then is neither in the exchange nor audited.
    into: IO[bytes] | None = field(default=None, repr=False)
    # False where the answer is not the endpoint's own, so its lexicon does not bind it.
    audited: bool = True
    work: Work = field(default_factory=work_in_hand, repr=False, compare=False)

    @cached_property
    def origin(self) -> str:
        return origin_of(self.url)

    @cached_property
    def path(self) -> str:
        return URL(self.url).path

    @property
    def nsid(self) -> str | None:
        return self.path.removeprefix("/xrpc/") if self.path.startswith("/xrpc/") else None

    @property
    def safe(self) -> bool:
        """Whether its method only reads."""
        return self.method in ("GET", "HEAD", "OPTIONS")

    @property
    def may_repeat(self) -> bool:
        """Whether it can be sent again when it is not known to have arrived."""
        return self.safe if self.repeatable is None else self.repeatable

    @property
    def has_proof(self) -> bool:
        """A DPoP proof is good for one request, so only its maker can repeat this one."""
        return "DPoP" in self.headers

    @property
    def to_directory(self) -> bool:
        return self.path.startswith("/did:plc:")

    def __str__(self) -> str:
        return f"{self.method} {self.url.partition('?')[0]}"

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
    # From when until when the server's TLS certificate is valid, as Unix times.
    certificate_period: tuple[float, float] | None = None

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
        if not self.status:
            return "no answer"
        return f"{self.status} {shorten(self.error, 80)}" if self.error else str(self.status)

    @property
    def from_gateway(self) -> bool:
        """Whether something in front of the server answered, or the PLC directory is failing."""
        if self.request.to_directory:
            return self.status == 403 or self.status >= 500
        return self.status in _GATEWAY_STATUSES and self.error is None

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

    def require_server(self) -> None:
        """Insist that this is the server's own answer."""
        if self.from_gateway:
            raise GatewayError(self)

    def require(self) -> "Exchange":
        """Insist on success, for a call that the work rests on but is not about."""
        if not self.ok:
            self.require_server()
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
