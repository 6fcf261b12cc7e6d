"""Reads TOML that people wrote, within limits."""

import re
from pathlib import Path

MAX_LENGTH = 2**20
MAX_KEY_PARTS = 32
# The TOML parser's time and memory grow with the square of a key's depth.
_KEY_PART = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')"""
_DEEP_KEY = re.compile(rf"(?:\.[ \t]*+{_KEY_PART}[ \t]*+){{{MAX_KEY_PARTS}}}")


def read_toml_text(path: Path) -> str:
    """Raises ValueError for text that is past a limit."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        text = file.read(MAX_LENGTH + 1)
    if len(text) > MAX_LENGTH:
        raise ValueError(f"it is over the limit of {MAX_LENGTH:,} characters")
    if _DEEP_KEY.search(text):
        raise ValueError(f"it has a name of over {MAX_KEY_PARTS} dotted parts, which is the limit")
    return text
