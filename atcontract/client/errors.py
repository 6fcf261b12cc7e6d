"""Why a conversation with a server stopped short.

Skip                  the work does not apply
  NeedsMode           the run's mode does not allow it
  NeedsOption         the user has not given something that it takes
  Unserved            the server does not offer an endpoint
  BrokenPrerequisite  a step that it rests on, but is not about, failed
  Forbidden           a safety rule kept a request from being sent
Inconclusive          the result is unknown
  GatewayError        something in front of the server answered in its place
  RateLimited         a rate limit lasts longer than is worth waiting
  NoAnswer            the connection failed, or the answer was too slow or too large
    Unresolved        the host's name has no address
    Refused           nothing accepts connections there
    TlsFailed         the handshake failed, or the certificate is not valid
    Dropped           the connection closed before any answer
    BrokenOff         the answer began, but its body never came whole
    TooLarge          it was past one of our limits
    TimedOut          it made no progress for as long as the time limit
      Hung            while the server answered other requests promptly
"""

from typing import TYPE_CHECKING, ClassVar, Literal, Self

if TYPE_CHECKING:
    from atcontract.client.exchange import Exchange, Request

SkipKind = Literal["mode", "option", "unserved", "prerequisite", "safety", "inapplicable"]


class Skip(Exception):
    """The work does not apply. The message says why, and what would enable it."""

    kind: ClassVar[SkipKind] = "inapplicable"

    def __copy__(self) -> Self:
        # The default calls the constructor with the message, which some subclasses do not take.
        duplicate = type(self).__new__(type(self), *self.args)
        vars(duplicate).update(vars(self))
        return duplicate


class NeedsMode(Skip):
    """The work takes a wider `--mode`."""

    kind = "mode"


class NeedsOption(Skip):
    """The work takes an option or a credential that the user has not given."""

    kind = "option"


class Unserved(Skip):
    """The server does not offer an endpoint."""

    kind = "unserved"

    def __init__(self, nsid: str) -> None:
        super().__init__(nsid)
        self.nsid = nsid

    def __str__(self) -> str:
        return f"the server does not serve {self.nsid}"


class BrokenPrerequisite(Skip):
    """A step failed that the work rests on, and that another check judges."""

    kind = "prerequisite"


class Forbidden(Skip):
    """A safety rule kept a request from being sent."""

    kind = "safety"


class Inconclusive(Exception):
    """Trouble on the way left the result unknown."""


class GatewayError(Inconclusive):
    """Something in front of the server answered in its place, or the PLC directory is failing."""

    def __init__(self, exchange: "Exchange") -> None:
        super().__init__(exchange)
        self.exchange, self.request = exchange, exchange.request
        self.why = f"a gateway answered {exchange.status} in the server's place"
        if exchange.request.to_directory:
            self.why = f"the PLC directory answered {exchange.status}"

    def __str__(self) -> str:
        return f"{self.request}: {self.why}"


class RateLimited(Inconclusive):
    """A rate limit lasts longer than is worth waiting."""


class NoAnswer(Inconclusive):
    """The connection failed, or the answer was too slow or too large."""

    def __init__(self, why: str, request: "Request | None" = None) -> None:
        super().__init__(why)
        self.why = why
        self.request = request

    def __str__(self) -> str:
        return f"{self.request}: {self.why}" if self.request else self.why


class Unresolved(NoAnswer):
    """A host's name has no address."""


class Refused(NoAnswer):
    """Nothing accepts connections at a host's addresses."""


class TlsFailed(NoAnswer):
    """The TLS handshake failed. For a certificate that is not valid, `__cause__` says how."""


class Dropped(NoAnswer):
    """The connection closed before any answer."""


class BrokenOff(NoAnswer):
    """The server began to answer, but the body was cut short or could not be decoded."""


class TooLarge(NoAnswer):
    """An answer was past one of our limits."""


class TimedOut(NoAnswer):
    """A request made no progress for as long as the time limit."""


class Hung(TimedOut):
    """A request timed out while the server answered other endpoints promptly."""
