"""What `diff` finds."""

from dataclasses import dataclass
from typing import Literal

from atcontract.codegen.diff.reach import Party
from atcontract.codegen.read.parsing import LexiconFault

Kind = Literal["breaking", "accepted", "guess", "compatible", "wording"]


@dataclass(frozen=True)
class LexiconChange:
    """One change, with the endpoints and record types that it reaches through refs."""

    rule: str
    kind: Kind
    lexicon: str
    path: str
    sentence: str
    hurts: tuple[Party, ...]
    endpoints: tuple[str, ...]
    records: tuple[str, ...]
    file: str | None = None
    line: int | None = None
    """Where the new side has it. A lexicon that is gone has its old file, and no line."""
    reason: str | None = None
    """Why a breaking change is accepted."""


@dataclass(frozen=True)
class Changelog:
    """Every change from `old` to `new`, in the order of their lexicons."""

    old: str
    new: str
    changes: tuple[LexiconChange, ...]
    new_faults: tuple[LexiconFault, ...] = ()
    """What is invalid in `new` and was not in `old`."""
    old_faults: tuple[LexiconFault, ...] = ()
    """What was invalid in `old` already, whether or not it still is."""
    stale: tuple[str, ...] = ()
    """Entries of the accepted-changes file that apply to nothing."""
    notices: tuple[str, ...] = ()

    @property
    def breaking(self) -> bool:
        return any(change.kind == "breaking" for change in self.changes)
