"""Why a conversation with a server stopped short.

Skip                  the work does not apply
  NeedsMode           the run's mode does not allow it
  NeedsOption         the user has not given something that it takes
  Unserved            the server does not offer an endpoint
  BrokenPrerequisite  a step that it rests on, but is not about, failed
  Forbidden           a safety rule kept a request from being sent
Inconclusive          the result is unknown
  NoAnswer            the connection failed, or the answer was too slow or too large
    TooLarge          it was past one of our limits
    BrokenOff         it began, but its body never came whole
"""

from typing import ClassVar, Literal, Self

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


class NoAnswer(Inconclusive):
    """The connection failed, or the answer was too slow or too large."""


class TooLarge(NoAnswer):
    """An answer was past one of our limits."""


class BrokenOff(NoAnswer):
    """The server began to answer, but the body was cut short or could not be decoded."""
