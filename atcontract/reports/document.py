"""The JSON report: writing it, reading it back, and its schema."""

import json
from pathlib import Path
from typing import Any

from atcontract.protocol.errors import InputError
from atcontract.reports.matrix import Matrix
from atcontract.runner.results import Report

MAX_BYTES = 64 * 2**20


def render(report: Report | Matrix) -> str:
    if isinstance(report, Matrix):
        table = {"format": 1, "runs": list(report.runs), "rows": report.rows}
        return json.dumps(table, default=vars) + "\n"
    return json.dumps(report, default=vars) + "\n"


def load_report(file: str | Path) -> Report:
    """A report saved by `--json` or `--report FILE.json`."""
    from pydantic import TypeAdapter, ValidationError

    path = Path(file)
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_BYTES:,} bytes for a report")
        return TypeAdapter(Report).validate_python(json.loads(path.read_bytes()))
    except OSError as problem:
        raise InputError(f"cannot read {path}: {problem.strerror}") from None
    except ValidationError as problem:
        first = problem.errors()[0]
        where = ".".join(map(str, first["loc"])) or "the document"
        cause = "it has a later format; upgrade atcontract" if where == "format" else first["msg"]
        raise InputError(f"{path} is not a report that can be read ({where}: {cause})") from None
    except (ValueError, RecursionError) as problem:
        raise InputError(
            f"{path} is not JSON ({problem}); save a run with --report FILE.json"
        ) from None


def schema() -> dict[str, Any]:
    from pydantic import TypeAdapter

    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return dialect | TypeAdapter(Report).json_schema()
