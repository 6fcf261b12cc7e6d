"""`atcontract report`"""

from collections.abc import Sequence
from pathlib import Path

import click

from atcontract.cli._output import files_option, json_option, publish, verbose_option
from atcontract.options import user_path
from atcontract.protocol.errors import InputError


@click.command("report")
@click.argument("saved", nargs=-1, required=True, metavar="RUN.json...")
@click.option(
    "--fail-on-regression",
    is_flag=True,
    help="Exit with status 1 if a run breaks or no longer judges what the one before it did.",
)
@json_option
@files_option
@verbose_option
def command(
    saved: Sequence[str],
    fail_on_regression: bool,
    as_json: bool,
    files: Sequence[Path],
    verbose: bool,
) -> None:
    """Show a saved run again, or several side by side.

    Give the oldest first: a regression is what held in one run and broke in the next, and a
    check is lost if one run judged it and the next did not.
    """
    from atcontract.reports.document import load_report
    from atcontract.reports.files import refuse_unusable
    from atcontract.reports.matrix import Matrix

    if fail_on_regression and len(set(saved)) < 2:
        raise InputError("--fail-on-regression compares runs; give two, the oldest first")
    runs = {name: load_report(name) for name in saved}
    for file in files:
        if file.exists() and any(file.samefile(user_path(name)) for name in saved):
            raise InputError(f"{file} is one of the saved runs; write the report elsewhere")
    refuse_unusable(files)
    matrix = Matrix(runs)
    publish(matrix if len(runs) > 1 else runs[saved[0]], files, as_json, verbose)
    if fail_on_regression and matrix.regressed:
        raise SystemExit(1)
