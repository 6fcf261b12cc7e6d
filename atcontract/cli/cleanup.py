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
    With no URL, it lists the accounts on record. Exit status 3 means that something remains.
    """
    import asyncio

    from atcontract.target.cleanup import clean_up
    from atcontract.target.state import read_all, state_folder

    if target is None:
        # Credentials belong to one server, so each has to be named.
        stored = [kept for _, kept in read_all(state_folder(options["state_dir"]))]
        for kept in stored:
            click.echo(printable(f"{kept.server}  {kept.handle}  {kept.did or ''}"))
        click.echo(
            "Name a server to delete its accounts." if stored else "No account is on record."
        )
        return
    cleaned = asyncio.run(clean_up(settings_from(target, options)))
    click.echo(f"Accounts deleted: {cleaned.accounts_deleted}")
    if cleaned.purged:
        click.echo(printable(f"{cleaned.purged} holds no record from a run."))
    for leftover in cleaned.leftovers:
        click.echo(printable(f"Remains: {leftover}"))
    raise SystemExit(3 if cleaned.leftovers else 0)
