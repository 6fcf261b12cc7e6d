"""`atcontract serve`: leave the local stack running."""

import threading
from contextlib import suppress
from pathlib import Path

import click

from atcontract.cli._signals import stop_as_on_ctrl_c

_PORT = click.IntRange(0, 65535)


def _settings(_context: object, _option: object, pairs: tuple[str, ...]) -> dict[str, str]:
    if not all(pair.startswith("PDS_") and "=" in pair for pair in pairs):
        raise click.BadParameter("write it like PDS_BLOB_UPLOAD_LIMIT=1000000")
    return dict(pair.split("=", 1) for pair in pairs)


@click.command("serve")
@click.option("--port", type=_PORT, default=0, help="Port of the PDS. Default: any free one.")
@click.option("--plc-port", type=_PORT, default=0, help="Port of the PLC directory.")
@click.option("--smtp-port", type=_PORT, default=0, help="Port of the mail sink.")
@click.option("--second-pds", is_flag=True, help="Add a second PDS, to migrate to.")
@click.option("--invites", is_flag=True, help="Require an invite code to sign up.")
@click.option("--appview", is_flag=True, help="Configure a stand-in appview.")
@click.option("--rate-limits", is_flag=True, help="Turn the server's rate limits on.")
@click.option(
    "--lexicons",
    multiple=True,
    metavar="DIR",
    type=click.Path(path_type=Path),
    help="Publish an app's lexicons, so that its permission sets resolve. Repeatable.",
)
@click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="PDS_NAME=VALUE",
    callback=_settings,
    help="Give the PDS another setting. Repeatable.",
)
def command(lexicons: tuple[Path, ...], **options: object) -> None:
    """Run the reference PDS on loopback until Ctrl-C.

    Prints the variables for checking it, in a form that a shell or --env-file reads.
    """
    from atcontract.codegen.read.lexicons import read_to_publish
    from atcontract.local import LocalStack

    options["lexicons"] = read_to_publish(lexicons)
    stop_as_on_ctrl_c()
    with suppress(KeyboardInterrupt), LocalStack(**options) as stack:  # type: ignore[arg-type]
        account = stack.account
        lines = [
            f"# PDS: {stack.url}",
            f"# Account: {account.handle} ({account.did}), password {account.password}",
            f"# Mail sink, for another PDS to deliver to: {stack.smtp_url}",
        ]
        for name, value in stack.options().items():
            lines.append(f"export ATCONTRACT_{name.upper()}={'true' if value is True else value}")
        click.echo("\n".join(lines))
        click.echo(f"Ready for `atcontract check {stack.url}`. Ctrl-C stops it.", err=True)
        threading.Event().wait()
