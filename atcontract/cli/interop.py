"""`atcontract interop`."""

import click


@click.group()
def command() -> None:
    """Manage the interop test vectors."""


@command.command()
@click.option("--from", "source", metavar="GIT_URL", help="A mirror to clone instead of GitHub.")
def fetch(source: str | None) -> None:
    """Clone the pinned vectors into the user cache, where later runs find them."""
    from atcontract.handwritten.checks.interop import _fetch, vectors

    folder = vectors.cached()
    if not folder.is_dir():
        _fetch.fetch(source or vectors.REPOSITORY, vectors.COMMIT, folder)
    click.echo(f"The vectors of commit {vectors.COMMIT[:12]} are in {folder}")
