"""`atcontract accounts`"""

import os
import stat
import sys
from contextlib import suppress
from typing import Any

import click

from atcontract.options import CONNECTION_OPTIONS, setting_options, settings_from
from atcontract.protocol.errors import InputError
from atcontract.target.settings import NO_LOGINS

_OPTIONS = ("plc_url", "handle_domain", "email", "yes", "state_dir", *CONNECTION_OPTIONS)


@click.group("accounts")
def command() -> None:
    """Make accounts for the pytest plugin."""


@command.command("create")
@click.argument("count", metavar="N", type=click.IntRange(1, 100))
@click.argument("target", required=False, metavar="[URL]", envvar="ATCONTRACT_URL")
@setting_options(_OPTIONS)
def create(count: int, target: str | None, **options: Any) -> None:
    """Create N accounts, and print their app passwords as an env file.

    Redirect the output to .env, where the pytest plugin looks. The URL can come from
    ATCONTRACT_URL. If signing up takes an invite, set ATCONTRACT_INVITE_CODE (several, with
    commas) or ATCONTRACT_ADMIN_PASSWORD.
    """
    if not target:
        raise InputError(f"name the server: atcontract accounts create {count} URL > .env")

    from atcontract.cli._console import Console, run_until_stopped, tell
    from atcontract.testing.signup import create_accounts, kept_state_dir

    settings = settings_from(target, options | NO_LOGINS)
    _make_output_private()
    tell(f"Main passwords are kept in {kept_state_dir(settings)}")
    run_until_stopped(create_accounts(settings, count, Console().confirm, _emit, tell))


def _emit(lines: str) -> None:
    # The line break first, in case the output is appended to a file that ends without one.
    click.echo(f"\n{lines}", nl=False)


def _make_output_private() -> None:
    """A shell creates the file readable by everyone."""
    with suppress(OSError, AttributeError):
        if stat.S_ISREG(os.fstat(sys.stdout.fileno()).st_mode):
            os.fchmod(sys.stdout.fileno(), 0o600)
