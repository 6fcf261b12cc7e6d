"""The options and output that `check` and `report` share."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from atcontract.cli._options import F

if TYPE_CHECKING:
    from atcontract.runner.results import Report


def output_options(function: F) -> F:
    options = [
        click.option("--json", "as_json", is_flag=True, help="Print the report as JSON."),
        click.option(
            "--report",
            "files",
            multiple=True,
            type=click.Path(path_type=Path),
            metavar="FILE",
            help="Also write a .json, .xml (JUnit), .md or .html report. Repeatable.",
        ),
        click.option("-v", "--verbose", is_flag=True, help="Show every check and all evidence."),
    ]
    for option in reversed(options):
        function = option(function)
    return function


def show(text: str) -> None:
    click.echo(text, nl=False, color=False if os.environ.get("NO_COLOR") else None)


def publish(report: "Report", files: Sequence[Path], *, as_json: bool, verbose: bool) -> None:
    from atcontract.reports import document, terminal
    from atcontract.reports.files import save_report

    # Files first, as a closed pipe would end the command.
    try:
        for file in files:
            save_report(report, file)
    finally:
        show(document.render(report) if as_json else terminal.render(report, verbose=verbose))
