"""Accounts to keep, for `atcontract accounts create`."""

from collections.abc import Callable
from dataclasses import replace
from hashlib import sha256
from pathlib import Path

from atcontract.client.account import Account
from atcontract.client.endpoints import CREATE_APP_PASSWORD
from atcontract.client.errors import Inconclusive, Skip
from atcontract.protocol.errors import InputError
from atcontract.target.settings import TargetSettings
from atcontract.target.state import state_folder
from atcontract.target.target import open_target
from atcontract.testing.logins import login_lines


def kept_state_dir(settings: TargetSettings) -> Path:
    """Apart from what runs leave behind, so that a plain `atcontract cleanup` spares them."""
    return state_folder(settings.state_dir).with_name("kept")


async def create_accounts(
    settings: TargetSettings,
    count: int,
    confirm: Callable[[str], bool],
    emit: Callable[[str], None],
    tell: Callable[[str], None],
) -> None:
    """Passes each account's lines to `emit` as soon as it exists."""
    settings = replace(
        settings, mode="mutate", max_accounts=count, state_dir=kept_state_dir(settings)
    )
    async with open_target(settings, confirm, keep_accounts=True, tell=tell) as target:
        redact = target.transport.secrets.redact
        for made in range(count):
            try:
                account = await target.factory.create()
            except (Skip, Inconclusive) as problem:
                why = redact(str(problem))
                raise InputError(f"stopped after {made} of {count} accounts: {why}") from None
            password = account.password
            try:
                password = await _app_password(account)
            except (Skip, Inconclusive) as problem:
                why = redact(str(problem))
                tell(f"{account.handle} is listed with its main password: an app password {why}")
            finally:
                emit(login_lines(account, sha256(account.did.encode()).hexdigest()[:10], password))
            tell(f"Created {account.handle} ({account.did})")


async def _app_password(account: Account) -> str:
    form = {"name": "atcontract"}
    reply = await account.xrpc.procedure(CREATE_APP_PASSWORD, form)
    return reply.need(str, "password")
