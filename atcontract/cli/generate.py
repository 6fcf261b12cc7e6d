"""`atcontract generate`: compile lexicons into models and contracts."""

import os
from pathlib import Path

import click

from atcontract.cli._lexicons import FOLDER, exclude_option, folders_option


@click.command()
@folders_option
@exclude_option
@click.option("--out", required=True, type=FOLDER, help="The folder to write the package to.")
@click.option("--package", metavar="NAME", help="Its import name, if not the folder's own.")
def command(
    folders: tuple[Path, ...], exclude: tuple[str, ...], out: Path, package: str | None
) -> None:
    """Compile lexicons into typed models and endpoint contracts."""
    from atcontract.codegen.compile.generate import generate

    written, unchanged, removed = generate(
        folders, out.expanduser(), package, exclude, processes=os.cpu_count() or 1
    )
    click.echo(f"{written} files written, {unchanged} unchanged, {removed} removed.")
