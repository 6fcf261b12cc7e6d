"""Profiles: what one server is known to do differently."""

import re
import tomllib
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from atcontract.protocol.errors import InputError
from atcontract.runner.results import Waiver
from atcontract.runner.settings import FilePath

FORMAT = 1
_PROFILE_KEYS = {"format": int, "description": str, "serves": list, "waiver": list}
_WAIVER_KEYS = {"check": str, "expectation": str, "note": str, "link": str, "intermittent": bool}


@dataclass(frozen=True)
class Profile:
    name: str
    description: str = ""
    # Losing one of these endpoints fails its contract rather than skipping it.
    serves: frozenset[str] = frozenset()
    waivers: list[Waiver] = field(default_factory=list)

    def waivers_for(self, check_id: str) -> list[Waiver]:
        return [waiver for waiver in self.waivers if matches(waiver.check, check_id)]

    def waiver(self, check_id: str, expectation_id: str) -> Waiver | None:
        waivers = self.waivers_for(check_id)
        return next((each for each in waivers if matches(each.expectation, expectation_id)), None)


def matches(pattern: str, id: str) -> bool:
    """`*` stands for any run of characters; nothing else is special."""
    return pattern == id if "*" not in pattern else bool(_compiled(pattern).fullmatch(id))


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(".*".join(map(re.escape, re.split(r"\*+", pattern))))


def built_in() -> dict[str, Path]:
    folder = Path(str(files("atcontract.profiles")))
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


def load_profile(name_or_file: FilePath) -> Profile:
    path = built_in().get(str(name_or_file)) or Path(name_or_file).expanduser()
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        return _parse(path.stem, document)
    except OSError as problem:
        raise InputError(
            f"cannot read the profile {path} ({problem.strerror}); "
            f"give a TOML file or one of: {', '.join(built_in())}"
        ) from None
    except UnicodeDecodeError:
        raise InputError(f"the profile {path} is not UTF-8 text; save it as UTF-8") from None
    except (ValueError, RecursionError) as problem:
        raise InputError(f"the profile {path} is broken: {problem}") from None


def _parse(name: str, document: dict[str, Any]) -> Profile:
    _check_keys("the top level", document, _PROFILE_KEYS)
    if document.get("format", FORMAT) != FORMAT:
        raise ValueError(f"this version reads format {FORMAT}; upgrade atcontract")
    if not all(isinstance(nsid, str) for nsid in document.get("serves", ())):
        raise ValueError("`serves` must be a list of NSIDs")
    waivers = []
    for number, table in enumerate(document.get("waiver", ()), 1):
        _check_keys(f"waiver {number}", table, _WAIVER_KEYS)
        for key in ("check", "expectation", "note", "link"):
            if not table.get(key, "").strip():
                raise ValueError(f"waiver {number} needs a `{key}`")
        waivers.append(Waiver(**table))
    serves = frozenset(document.get("serves", ()))
    return Profile(name, document.get("description", ""), serves, waivers)


def _check_keys(where: str, table: Any, allowed: dict[str, type]) -> None:
    if not isinstance(table, dict):
        raise ValueError(f"{where} must be a table")
    for key, value in table.items():
        if key not in allowed:
            raise ValueError(f"{where} has the unknown key `{key}`; use {', '.join(allowed)}")
        if type(value) is not allowed[key]:
            hint = " (write [[waiver]])" if key == "waiver" else ""
            raise ValueError(f"`{key}` in {where} must be of type {allowed[key].__name__}{hint}")
