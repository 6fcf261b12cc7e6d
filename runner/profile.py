"""Profiles: what one server is known to do differently."""

import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field, StrictBool, StrictStr, ValidationError

from atcontract.protocol.errors import InputError
from atcontract.runner.results import ExpectationResult, Waiver
from atcontract.runner.settings import FilePath
from atcontract.toml_files import read_toml_text

FORMAT = 1
_Text = Annotated[StrictStr, Field(pattern=r"\S")]


class _WaiverTable(BaseModel, extra="forbid", defer_build=True):
    check: _Text
    expectation: _Text
    note: _Text
    link: _Text
    intermittent: StrictBool = False
    cause: _Text | None = None


class _ProfileFile(BaseModel, extra="forbid", defer_build=True):
    format: Literal[1] = 1
    description: StrictStr = ""
    serves: list[StrictStr] = []
    judged: list[StrictStr] = []
    waiver: list[_WaiverTable] = []


@dataclass(frozen=True)
class Profile:
    """A server's known findings, and what it is known to serve."""

    name: str
    description: str = ""
    # Losing one of these endpoints fails its contract rather than skipping it.
    serves: frozenset[str] = frozenset()
    waivers: list[Waiver] = field(default_factory=list)
    # One of these checks fails if the server makes it skip.
    judged: frozenset[str] = frozenset()

    def waivers_for(self, check_id: str) -> list[Waiver]:
        return [waiver for waiver in self.waivers if matches(waiver.check, check_id)]

    def waiver(
        self, check_id: str, expectation_id: str, causes: Sequence[str | None] = (None,)
    ) -> Waiver | None:
        """A waiver of the expectation, if each of these causes has one."""
        named = [w for w in self.waivers_for(check_id) if matches(w.expectation, expectation_id)]
        found = [next((w for w in named if w.cause in (None, cause)), None) for cause in causes]
        return found[0] if found and all(found) else None


def causes_of(result: ExpectationResult) -> list[str | None]:
    return list(dict.fromkeys(finding.cause for finding in result.findings))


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
        file = _ProfileFile.model_validate(tomllib.loads(read_toml_text(path)))
    except OSError as problem:
        raise InputError(
            f"cannot read the profile {path} ({problem.strerror}); "
            f"give a TOML file or one of: {', '.join(built_in())}"
        ) from None
    except UnicodeDecodeError:
        raise InputError(f"the profile {path} is not UTF-8 text; save it as UTF-8") from None
    except ValidationError as problem:
        raise InputError(f"the profile {path} is broken: {_explained(problem)}") from None
    except (ValueError, RecursionError) as problem:
        raise InputError(f"the profile {path} is broken: {problem}") from None

    waivers = [Waiver(**dict(table)) for table in file.waiver]
    return Profile(
        path.stem, file.description, frozenset(file.serves), waivers, frozenset(file.judged)
    )


def _explained(problem: ValidationError) -> str:
    # A misspelt key is both unknown and missing, and the first says more.
    error = min(problem.errors(), key=lambda each: each["type"] != "extra_forbidden")
    *table, key = error["loc"]
    where = f"waiver {int(table[1]) + 1}" if len(table) == 2 else "the top level"
    if error["type"] == "extra_forbidden":
        known = (_WaiverTable if table else _ProfileFile).model_fields
        return f"{where} has the unknown key `{key}`; use {', '.join(known)}"
    if error["type"] in ("missing", "string_pattern_mismatch"):
        return f"{where} needs a `{key}`"
    remedies = {
        "format": f"this version reads format {FORMAT}; upgrade atcontract",
        "waiver": "write [[waiver]]",
    }
    key = table[0] if isinstance(key, int) else key
    return f"`{key}` in {where}: {remedies.get(str(key), error['msg'].lower())}"
