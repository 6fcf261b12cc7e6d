"""`atcontract report`"""

from collections.abc import Sequence
from pathlib import Path

import click

from atcontract.cli._output import output_options, publish, show
from atcontract.protocol.errors import InputError


@click.command("report")
@click.argument("saved", nargs=-1, required=True, metavar="RUN.json...")
@output_options
def command(saved: Sequence[str], as_json: bool, files: Sequence[Path], verbose: bool) -> None:
    """Show a saved run again, or several side by side.

    Give the oldest first: a regression is what held in one run and broke in the next.
    """
    from atcontract.reports import matrix
    from atcontract.reports.document import load_report
    from atcontract.reports.files import refuse_unusable, write

    runs = {name: load_report(name) for name in saved}
    for file in files:
        if file.exists() and any(map(file.samefile, saved)):
            raise InputError(f"{file} is one of the saved runs; write the report elsewhere")
    refuse_unusable(files)
    if len(runs) == 1:
        publish(runs[saved[0]], files, as_json=as_json, verbose=verbose)
        return
    renderers = {".json": matrix.as_json, ".md": matrix.as_markdown, ".html": matrix.as_html}
    if any(file.suffix.lower() not in renderers for file in files):
        raise InputError(f"several runs can be written as {', '.join(renderers)}")
    table = matrix.Matrix(runs)
    for file in files:
        write(file, renderers[file.suffix.lower()](table))
    show(matrix.as_json(table) if as_json else matrix.as_text(table))
