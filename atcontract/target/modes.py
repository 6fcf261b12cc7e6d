"""The modes of a run, from narrowest to widest."""

from typing import Literal, get_args

Mode = Literal["readonly", "mutate", "lifecycle"]
MODES: tuple[Mode, ...] = get_args(Mode)


def allows(mode: Mode, needed: Mode) -> bool:
    return MODES.index(mode) >= MODES.index(needed)
