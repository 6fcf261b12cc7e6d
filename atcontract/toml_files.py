"""Reads TOML that people wrote, within limits."""

import re
import tomllib
from pathlib import Path
from typing import Any

from atcontract.protocol.errors import InputError

MAX_LENGTH = 2**20
MAX_KEY_PARTS = 32
# The TOML parser's time and memory grow with the square of a key's depth.
_KEY_PART = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')"""
_DEEP_KEY = re.compile(rf"(?:\.[ \t]*+{_KEY_PART}[ \t]*+){{{MAX_KEY_PARTS}}}")


def read_toml(path: Path, what: str, *, if_absent: str = "") -> dict[str, Any]:
    """`what` names the file in an error, as in "the profile"."""
    try:
        return tomllib.loads(read_toml_text(path.expanduser()))
    except OSError as problem:
        raise InputError(f"cannot read {what} {path}: {problem.strerror}{if_absent}") from None
    except UnicodeDecodeError:
        raise InputError(f"{what} {path} is not UTF-8 text. Save it as UTF-8.") from None
    except (ValueError, RecursionError) as problem:
        raise InputError(f"{what} {path} is not valid TOML: {problem}") from None


def read_toml_text(path: Path) -> str:
    """Raises ValueError for text that is past a limit."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        text = file.read(MAX_LENGTH + 1)
    if len(text) > MAX_LENGTH:
        raise ValueError(f"it is over the limit of {MAX_LENGTH:,} characters")
    if _DEEP_KEY.search(text):
        raise ValueError(f"it has a name of over {MAX_KEY_PARTS} dotted parts, which is the limit")
    return text
