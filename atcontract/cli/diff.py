"""`atcontract diff`: the changelog between two sets of lexicons."""

import click

from atcontract.cli._lexicons import exclude_option, resolution_options


@click.command()
@click.argument("sides", metavar="[OLD] NEW", nargs=-1)
@click.option("--published", is_flag=True, help="In place of OLD, fetch the published lexicons.")
@click.option(
    "--format",
    "style",
    type=click.Choice(["text", "markdown", "json", "github", "accept"]),
    default="text",
    show_default=True,
    help="`github` prints annotations, and `accept` entries for the file of --accepted.",
)
@click.option("--json", "as_json", is_flag=True, help="The same as --format json.")
@click.option(
    "--only",
    metavar="PREFIX",
    multiple=True,
    help="Compare only lexicons whose NSID starts with PREFIX. May be repeated.",
)
@exclude_option
@click.option("--accepted", metavar="FILE", help="A TOML file of breaking changes to let through.")
@resolution_options
def command(
    sides: tuple[str, ...],
    published: bool,
    style: str,
    as_json: bool,
    only: tuple[str, ...],
    exclude: tuple[str, ...],
    accepted: str | None,
    plc_url: str | None,
    dns_server: str | None,
) -> None:
    """Print the changelog between two sets of lexicons.

    OLD and NEW are each a folder, a git revision of one (HEAD:lexicons), or a version of the
    npm package @atproto/api (0.21.0). A revision alone (main) means NEW's folder as it was then.
    Exits with 1 if a change breaks compatibility, and with 2 if NEW has a fault that OLD did not.
    """
    if len(sides) != (1 if published else 2):
        raise click.UsageError("Name OLD and NEW, or give --published and NEW alone.")

    from atcontract.codegen.diff import diff_lexicons, diff_sets
    from atcontract.codegen.diff.render import RENDERERS
    from atcontract.codegen.read.sources import load_source

    if published:
        from atcontract.published import with_resolver
        from atcontract.resolution import published_set

        new = load_source(sides[0], exclude)
        old = with_resolver(lambda each: published_set(each, new, only), plc_url, dns_server)
        changelog = diff_sets(old, new, only, accepted)
    else:
        changelog = diff_lexicons(*sides, only=only, exclude=exclude, accepted=accepted)
    click.echo(RENDERERS["json" if as_json else style](changelog))
    raise SystemExit(2 if changelog.new_faults else 1 if changelog.breaking else 0)
