"""What a profile's file may hold."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field, StrictBool, StrictStr, ValidationError

from atcontract.protocol.errors import InputError

FORMAT = 1
_Text = Annotated[StrictStr, Field(pattern=r"\S")]


class _WaiverTable(BaseModel, extra="forbid"):
    check: _Text
    expectation: _Text
    note: _Text
    link: _Text
    intermittent: StrictBool = False
    cause: _Text | None = None


class _ProfileFile(BaseModel, extra="forbid"):
    format: Literal[1] = 1
    description: StrictStr = ""
    serves: list[StrictStr] = []
    judged: list[StrictStr] = []
    waiver: list[_WaiverTable] = []


def require_format(file: object, path: Path) -> None:
    try:
        _ProfileFile.model_validate(file)
    except ValidationError as problem:
        raise InputError(f"the profile {path} is broken: {_explained(problem)}") from None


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
