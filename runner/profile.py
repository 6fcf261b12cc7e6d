"""Profiles: what one server is known to do differently."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from pathlib import Path

from atcontract.runner.results import ExpectationResult, Waiver
from atcontract.runner.settings import FilePath
from atcontract.toml_files import read_toml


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
    known = built_in()
    path = known.get(str(name_or_file)) or Path(name_or_file).expanduser()
    file = read_toml(
        path, "the profile", if_absent=f"; give a TOML file or one of: {', '.join(known)}"
    )
    if str(name_or_file) not in known:
        # Tests hold the built-in ones to the format, which spares most runs 60 ms of pydantic.
        from atcontract.runner.profile_format import require_format

        require_format(file, path)
    return Profile(
        path.stem,
        file.get("description", ""),
        frozenset(file.get("serves", ())),
        [Waiver(**table) for table in file.get("waiver", ())],
        frozenset(file.get("judged", ())),
    )
