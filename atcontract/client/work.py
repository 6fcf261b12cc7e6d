"""Whom a request is sent for."""

from collections import Counter
from contextvars import ContextVar
from dataclasses import dataclass, field


@dataclass(frozen=True, eq=False)
class Work:
    """One attempt at a check, or one building of a fixture."""

    name: str
    # How many answers it has had from each path, which tells how far it got.
    answers: Counter[str] = field(default_factory=Counter)


current_work: ContextVar[Work | None] = ContextVar("current_work", default=None)


def work_in_hand() -> Work:
    return current_work.get() or Work("")
