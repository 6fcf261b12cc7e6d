"""`make pin VERSION=…`: move the pin, and say what has to follow it."""

from pathlib import Path

import click

from atcontract.codegen.diff import compare
from atcontract.codegen.diff_render import as_text
from atcontract.codegen.pin import pinned_part, write_pin
from atcontract.codegen.reader import PIN_FOLDER, read_lexicons
from atcontract.codegen.sources import Source, load_source
from atcontract.protocol.errors import InputError


def move_pin(name: str, folder: Path) -> str:
    """Rewrite `folder` from the source `name`, and return the report for the maintainer."""
    new = pinned_part(load_source(name, borrow=False))
    try:
        old = Source("The pin", read_lexicons(folder, borrow=False))
    except InputError as problem:
        # Pinning again is the way to repair a damaged pin, so this must not stop it.
        report = f"There is no changelog, as the old pin cannot be read: {problem}"
    else:
        report = as_text(compare(old, new))
    write_pin(new, folder)
    return f"{report}\n\nPinned {len(new.lexicons)} schemas. Next: make generate"


@click.command()
@click.argument("version")
def main(version: str) -> None:
    """Pin the com.atproto lexicons of VERSION: a version of npm @atproto/api, or a folder."""
    if not version:
        raise click.UsageError("Say what to pin: make pin VERSION=0.21.0, or VERSION=FOLDER.")
    try:
        click.echo(move_pin(version, PIN_FOLDER))
    except InputError as problem:
        click.echo(f"Error: {problem}", err=True)
        raise SystemExit(2) from None


if __name__ == "__main__":
    main()
