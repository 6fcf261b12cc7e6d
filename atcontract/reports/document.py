"""The JSON report: writing it, reading it back, and its schema."""

import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from atcontract.client.errors import SkipKind
from atcontract.protocol.errors import InputError
from atcontract.reports.causes import diagnosed
from atcontract.reports.matrix import Matrix
from atcontract.results.report import CheckResult, Report

MAX_BYTES = 64 * 2**20
MAX_VALUES = 2_000_000
MAX_CHECKS = 10_000
# Reports of version 0.1.0 give a skip's reason as text alone.
_OLD_SKIPS: dict[SkipKind, str] = {
    "mode": r"needs --mode",
    "unserved": r"the server does not serve",
    "prerequisite": r"rests on|.* to succeed, but|needs a WebSocket",
    "option": r".*(--[a-z]|ATCONTRACT_)",
}


def render(report: Report | Matrix) -> str:
    if isinstance(report, Matrix):
        table = {"format": 1, "runs": list(report.runs), "rows": report.rows}
        return json.dumps(table | {"answers": report.answers}, default=vars) + "\n"
    return json.dumps(report, default=vars) + "\n"


def load_report(file: str | Path) -> Report:
    """A report saved by `--json` or `--report FILE.json`."""
    from pydantic import TypeAdapter
    from pydantic_core import SchemaValidator, ValidationError

    path = Path(file).expanduser()
    validator = SchemaValidator(_failing_fast(TypeAdapter(Report).core_schema))
    try:
        report: Report = validator.validate_python(_parsed(path))
    except ValidationError as problem:
        first = problem.errors()[0]
        where = ".".join(map(str, first["loc"])) or "the document"
        cause = "it has a later format; upgrade atcontract" if where == "format" else first["msg"]
        raise InputError(f"{path} is not a report that can be read ({where}: {cause})") from None
    if not report.answers:
        return _upgraded(report)
    broken = {(check.id, each.id) for check in report.results for each in check.broken}
    for each in report.causes:
        if not each.findings or {(id.check, id.expectation) for id in each.findings} - broken:
            raise InputError(f"{path} has a cause, {each.id!r}, whose findings it does not hold")
    return report


def schema() -> dict[str, Any]:
    from pydantic import TypeAdapter

    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return dialect | TypeAdapter(Report).json_schema()


def _parsed(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as problem:
        raise InputError(f"cannot read {path}: {problem.strerror}") from None
    if len(data) > MAX_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_BYTES:,} bytes for a report")
    # Every value follows one of these, so they bound the memory before any is spent.
    if sum(map(data.count, b",[{")) > MAX_VALUES:
        raise InputError(f"{path} is over the limit of {MAX_VALUES:,} values for a report")
    try:
        document = json.loads(data)
    except (ValueError, RecursionError) as problem:
        hint = "save a run with --report FILE.json"
        raise InputError(f"{path} is not JSON ({problem}); {hint}") from None
    results = document.get("results") if isinstance(document, dict) else None
    if isinstance(results, list) and len(results) > MAX_CHECKS:
        raise InputError(f"{path} is over the limit of {MAX_CHECKS:,} checks for a report")
    return document


def _failing_fast(schema: Any) -> Any:
    """Stop each list at its first bad item: pydantic would build an error for every one."""
    if isinstance(schema, list):
        return [_failing_fast(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    fast = {"fail_fast": True} if schema.get("type") in ("list", "dict") else {}
    return {key: _failing_fast(value) for key, value in schema.items()} | fast


def _upgraded(report: Report) -> Report:
    """Gives a report from before causes and answers what it lacks."""
    mode = [f"--mode={report.mode}"] if report.mode != "readonly" else []
    results = [replace(each, skip=each.skip or _old_skip(each)) for each in report.results]
    arguments = report.arguments or [report.target, *mode]
    return diagnosed(replace(report, results=results, arguments=arguments))


def _old_skip(result: CheckResult) -> SkipKind | None:
    if result.verdict != "skip":
        return None
    kinds = (kind for kind, start in _OLD_SKIPS.items() if re.match(start, result.reason or ""))
    return next(kinds, "inapplicable")
