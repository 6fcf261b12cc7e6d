"""The two errors that every layer shares."""

from typing import Any, Self

from atcontract.protocol.text import printable


class InputError(Exception):
    """What the user gave cannot be used. The message names the cause and the remedy."""

    def __str__(self) -> str:
        return printable(super().__str__(), keep="\n")


class ProtocolError(ValueError):
    """Data breaks a rule of the protocol. `rule` is that requirement's id, such as REPO-11."""

    def __init__(self, rule: str, message: str) -> None:
        super().__init__(message)
        self.rule = rule

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.rule, str(self))

    def detached(self) -> Self:
        """A copy with no traceback, whose frames would keep the data in memory."""
        return type(self)(self.rule, str(self))

    def within(self, where: str) -> Self:
        """The same problem, saying where it was found."""
        return type(self)(self.rule, f"{where}: {self}")
