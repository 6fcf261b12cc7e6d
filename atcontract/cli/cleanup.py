"""`atcontract cleanup`"""

from typing import Any

import click

from atcontract.options import CONNECTION_OPTIONS, setting_options, settings_from
from atcontract.protocol.text import printable

_OPTIONS = ("state_dir", "mailbox", "plc_url", *CONNECTION_OPTIONS)


@click.command("cleanup")
@click.argument("target", required=False, metavar="[URL]")
@setting_options(_OPTIONS)
def command(target: str | None, **options: Any) -> None:
    """Remove what earlier runs left on a server.

    Deleting accounts takes ATCONTRACT_ADMIN_PASSWORD or --mailbox. With ATCONTRACT_IDENTIFIER
    and ATCONTRACT_PASSWORD, it also removes the records of earlier runs from that account.
    With no URL, it lists what is on record. Exit status 3 means that something remains.
    """
    from atcontract.cli._console import run_until_stopped
    from atcontract.target.cleanup import clean_up, on_record

    if target is None:
        # Credentials belong to one server, so each has to be named.
        lines = on_record(options["state_dir"])
        closing = "Name a server to clean it up." if lines else "No account is on record."
        click.echo("\n".join(map(printable, [*lines, closing])))
        return
    cleaned = run_until_stopped(clean_up(settings_from(target, options)))
    click.echo(f"Accounts deleted: {cleaned.accounts_deleted}")
    if cleaned.purged:
        click.echo(printable(f"{cleaned.purged} holds no record from a run."))
    for leftover in cleaned.leftovers:
        click.echo(printable(f"Remains: {leftover}"))
    raise SystemExit(3 if cleaned.leftovers else 0)
