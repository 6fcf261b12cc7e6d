"""`atcontract generate`: compile lexicons into models and contracts."""

from pathlib import Path

import click

from atcontract.protocol.errors import InputError

_FOLDER = click.Path(file_okay=False, path_type=Path)


@click.command()
@click.option("--lexicons", required=True, type=_FOLDER, help="The folder of lexicon JSON files.")
@click.option("--out", required=True, type=_FOLDER, help="The folder to write the package to.")
@click.option("--package", metavar="NAME", help="Its import name, if not the folder's own.")
def command(lexicons: Path, out: Path, package: str | None) -> None:
    """Compile lexicons into typed models and endpoint contracts."""
    try:
        from atcontract.codegen.compile.generate import generate
    except ModuleNotFoundError as error:
        raise InputError(
            f"Generating needs {error.name}. Install atcontract with its `generate` extra."
        ) from error

    written, unchanged, removed = generate(lexicons.expanduser(), out.expanduser(), package)
    click.echo(f"{written} files written, {unchanged} unchanged, {removed} removed.")
