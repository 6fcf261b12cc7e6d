"""The requirements that bind a PDS, read from the tables in `requirements/`."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path


@dataclass(frozen=True)
class Requirement:
    """One rule of the specification, which expectations cite by its id."""

    id: str
    # must, should or may
    level: str
    # What observing it takes: readonly, mutate, lifecycle, load or manual.
    mode: str
    source: str
    statement: str
    # Why no check observes it, where none does.
    unchecked: str = ""


@cache
def requirements() -> dict[str, Requirement]:
    rows = [
        Requirement(*line.split("\t"))
        for table in sorted(Path(__file__).with_name("requirements").glob("*.tsv"))
        for line in table.read_text(encoding="utf-8").splitlines()[1:]
    ]
    return {row.id: row for row in rows}


def source_of(cite: str) -> str | None:
    """Where to read what an expectation cites."""
    kind, _, name = cite.partition(":")
    if kind == "lexicon" and name.startswith("com.atproto."):
        path = name.partition("#")[0].replace(".", "/")
        return f"https://github.com/bluesky-social/atproto/blob/main/lexicons/{path}.json"
    if kind == "interop":
        return f"https://github.com/bluesky-social/atproto-interop-tests/blob/main/{name}"
    return requirements()[cite].source if cite in requirements() else None
