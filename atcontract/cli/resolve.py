"""`atcontract resolve`: fetch the published lexicons that yours refer to."""

from pathlib import Path

import click

from atcontract.cli._lexicons import exclude_option, folders_option, resolution_options
from atcontract.protocol.text import printable


@click.command()
@click.argument("nsids", metavar="[NSID]...", nargs=-1)
@folders_option
@exclude_option
@click.option("--update", is_flag=True, help="Move the locked lexicons to their newest versions.")
@resolution_options
def command(
    nsids: tuple[str, ...],
    folders: tuple[Path, ...],
    exclude: tuple[str, ...],
    update: bool,
    plc_url: str | None,
    dns_server: str | None,
) -> None:
    """Fetch the published lexicons that yours refer to.

    Each NSID that you name is fetched too. They are verified against their publishers' signatures,
    and saved with a lock file in `resolved/` under the first --lexicons folder.
    """
    from atcontract.published import with_resolver
    from atcontract.resolution import resolve_dependencies

    saved = with_resolver(
        lambda resolver: resolve_dependencies(resolver, folders, nsids, exclude, update=update),
        plc_url,
        dns_server,
    )
    click.echo("\n".join(map(printable, saved)) or "Nothing to save.")
