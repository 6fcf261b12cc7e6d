"""The options and output that `check` and `report` share."""

import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from atcontract.options import user_path
from atcontract.protocol.errors import InputError

if TYPE_CHECKING:
    from atcontract.reports.matrix import Matrix
    from atcontract.results.report import Report

json_option = click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
verbose_option = click.option(
    "-v", "--verbose", is_flag=True, help="Show every check, cause and piece of evidence."
)
files_option = click.option(
    "--report",
    "files",
    multiple=True,
    type=user_path,
    metavar="FILE",
    help="Also write a .json, .xml (JUnit), .md or .html report. Repeatable.",
)


def publish(report: "Report | Matrix", files: Sequence[Path], as_json: bool, verbose: bool) -> None:
    from atcontract.reports.files import save_report

    # Files first, as a closed pipe would end the command.
    try:
        for file in files:
            save_report(report, file, verbose=verbose)
    finally:
        try:
            _print(report, as_json, verbose)
        except BrokenPipeError:
            raise
        except OSError as problem:
            # Python would try the rest of the buffer again on its way out.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            raise InputError(f"cannot print the report: {problem.strerror}") from None


def _print(report: "Report | Matrix", as_json: bool, verbose: bool) -> None:
    if as_json:
        from atcontract.reports.document import render

        click.echo(render(report), nl=False)
    else:
        from atcontract.reports.terminal import show

        # A server's text may hold characters that this terminal's encoding lacks.
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        show(report, verbose=verbose)
