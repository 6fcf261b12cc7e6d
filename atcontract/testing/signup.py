"""Accounts to keep, for `atcontract accounts create`."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from atcontract.client.account import Account
from atcontract.client.endpoints import CREATE_APP_PASSWORD
from atcontract.client.errors import Inconclusive, Skip
from atcontract.protocol.errors import InputError
from atcontract.runner.run import Run, transport_for
from atcontract.runner.settings import Settings
from atcontract.runner.target import find_target
from atcontract.target.state import state_folder
from atcontract.testing.logins import login_lines


def kept_state_dir(settings: Settings) -> Path:
    """Apart from what runs leave behind, so that a plain `atcontract cleanup` spares them."""
    return state_folder(settings.state_dir).with_name("kept")


async def create_accounts(
    settings: Settings,
    count: int,
    confirm: Callable[[str], bool],
    emit: Callable[[str], None],
    tell: Callable[[str], None],
) -> None:
    """Passes each account's lines to `emit` as soon as it exists."""
    agreed = settings.yes
    settings = replace(settings, mode="mutate", yes=True, state_dir=kept_state_dir(settings))
    target = await find_target(settings)
    async with transport_for(settings, target) as transport:
        warning = f"Each new account on {target.origin} leaves a permanent, public DID."
        if not (agreed or transport.loopback or confirm(f"{warning} Create {count}?")):
            raise InputError(f"{warning} Agree with --yes.")
        factory = Run(settings, target, transport, {}, confirm).accounts.factory
        for made in range(count):
            try:
                form = await factory.signup.form()
                reply, account = await factory.attempt(form)
                if account is None:
                    raise Skip(f"the server refused to create one ({reply.summary})")
            except (Skip, Inconclusive) as problem:
                why = transport.secrets.redact(str(problem))
                raise InputError(f"stopped after {made} of {count} accounts: {why}") from None
            password = account.password
            try:
                password = await _app_password(account)
            except (Skip, Inconclusive) as problem:
                why = transport.secrets.redact(str(problem))
                tell(f"{account.handle} is listed with its main password: an app password {why}")
            finally:
                emit(login_lines(account, form["handle"].partition(".")[0], password))
            tell(f"Created {account.handle} ({account.did})")


async def _app_password(account: Account) -> str:
    form = {"name": "atcontract"}
    reply = await account.xrpc.procedure(CREATE_APP_PASSWORD, form)
    return reply.need(str, "password")
