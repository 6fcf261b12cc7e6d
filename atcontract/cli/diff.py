"""`atcontract diff`: the changelog between two sets of lexicons."""

import click


@click.command()
@click.argument("old")
@click.argument("new")
@click.option(
    "--format",
    "style",
    type=click.Choice(["text", "markdown", "json"]),
    default="text",
    show_default=True,
    help="How to print the changelog.",
)
@click.option("--json", "as_json", is_flag=True, help="The same as --format json.")
@click.option(
    "--only",
    metavar="PREFIX",
    multiple=True,
    help="Compare only lexicons whose NSID starts with PREFIX. May be repeated.",
)
def command(old: str, new: str, style: str, as_json: bool, only: tuple[str, ...]) -> None:
    """Print the changelog between two sets of lexicons.

    OLD and NEW are each a folder, a git revision of one (HEAD:lexicons), or a version of the
    npm package @atproto/api (0.21.0). Exits with 1 if a change breaks compatibility.
    """
    from atcontract.codegen.diff import diff_lexicons
    from atcontract.codegen.diff.render import RENDERERS

    changelog = diff_lexicons(old, new, only=only)
    click.echo(RENDERERS["json" if as_json else style](changelog))
    raise SystemExit(1 if changelog.breaking else 0)
