"""Finds and reads the vectors of bluesky-social/atproto-interop-tests (CC0)."""

import json
from pathlib import Path
from typing import Any

import platformdirs

from atcontract.protocol.errors import InputError
from atcontract.runner.dsl import Inconclusive, NeedsOption, Settings

REPOSITORY = "https://github.com/bluesky-social/atproto-interop-tests"
COMMIT = "056e5741bb330757205d6b16db5266fffcae937b"


def cached() -> Path:
    """Where `atcontract interop fetch` puts the pinned commit."""
    return platformdirs.user_cache_path("atcontract") / f"interop-{COMMIT[:12]}"


def refuse_wrong_folder(settings: Settings) -> None:
    for part in ("syntax", "data-model"):
        if settings.interop and not (Path(settings.interop).expanduser() / part).is_dir():
            raise InputError(
                f"--interop: {settings.interop} is not a copy of atproto-interop-tests, as it has "
                f"no {part} folder; leave the option out and run `atcontract interop fetch`"
            )


def read_lines(settings: Settings, name: str) -> list[str]:
    """The distinct values of a text file. Spaces around a value are part of it."""
    lines = _read(settings, name).split("\n")
    return list(dict.fromkeys(line for line in lines if line and not line.startswith("#")))


def read_entries(settings: Settings, name: str) -> list[dict[str, Any]]:
    try:
        entries = json.loads(_read(settings, name))
    except ValueError as problem:
        raise Inconclusive(f"the vector file {name} is not JSON: {problem}") from None
    if not isinstance(entries, list) or not all(
        isinstance(e, dict) and "json" in e for e in entries
    ):
        raise Inconclusive(f"the vector file {name} is not a list of objects with a json field")
    return entries


def _read(settings: Settings, name: str) -> str:
    folder = Path(settings.interop).expanduser() if settings.interop else cached()
    if not settings.interop and not folder.is_dir():
        raise NeedsOption(
            "needs the interop vectors: run `atcontract interop fetch`, or give --interop"
        )
    try:
        return (folder / name).read_text(encoding="utf-8-sig")
    except (OSError, ValueError) as problem:
        raise Inconclusive(f"{folder} is not a copy of atproto-interop-tests: {problem}") from None
