"""The options and output that `check` and `report` share."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from atcontract.reports.matrix import Matrix
    from atcontract.runner.results import Report

json_option = click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
verbose_option = click.option("-v", "--verbose", is_flag=True, help="Show all the evidence.")
files_option = click.option(
    "--report",
    "files",
    multiple=True,
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Also write a .json, .xml (JUnit), .md or .html report. Repeatable.",
)


def publish(report: "Report | Matrix", files: Sequence[Path], as_json: bool, verbose: bool) -> None:
    from atcontract.reports.files import render, save_report

    # Files first, as a closed pipe would end the command.
    try:
        for file in files:
            save_report(report, file)
    finally:
        if as_json:
            click.echo(render(report, ".json"), nl=False)
        else:
            from atcontract.reports.terminal import show

            show(report, verbose=verbose)
