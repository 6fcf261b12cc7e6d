"""Notes for com.atproto.server, apart from the calls that send or need mail."""

import time
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial

from atcontract.client import endpoints
from atcontract.client.account import create_session
from atcontract.handwritten.kit.accounts import only_to_sign_in
from atcontract.handwritten.kit.migration import service_did
from atcontract.handwritten.kit.plc import new_identity
from atcontract.handwritten.kit.sessions import log_out, unique_text
from atcontract.handwritten.notes import _accounts as accounts
from atcontract.handwritten.notes._values import (
    body,
    new_key,
    no_input,
    on_success,
    own_did,
    public_read,
    request,
    user_read,
)
from atcontract.handwritten.notes.admin import new_invite_code
from atcontract.runner.contracts.note import Note, Setup
from atcontract.runner.contracts.request import Around, RequestData, Send
from atcontract.runner.dsl import Exchange, Skip

_TOKEN_SECONDS = 300


def _ending_sessions(setup: Setup) -> Around:
    """A session that a call opens on a supplied account is closed again."""

    def close_later(reply: Exchange) -> None:
        supplied = setup.leased and not setup.leased.created
        if supplied and isinstance(token := reply.get("refreshJwt"), str):
            setup.ctx.defer(lambda: log_out(setup.ctx, token))

    return on_success(close_later)


async def _create_session(setup: Setup) -> RequestData:
    account = await setup.account()
    form = {"identifier": account.did, "password": account.password}
    return RequestData(body=form, around=_ending_sessions(setup))


async def _spare_session(setup: Setup) -> RequestData:
    """A session of its own, as the account's must outlive these calls."""
    account, around = await setup.account(), _ending_sessions(setup)
    session = await around(partial(create_session, account.server, account.did, account.password))
    return RequestData(bearer=session.need(str, "refreshJwt"), around=around)


def _new_name(_: Setup) -> str:
    return unique_text()


async def _existing_app_password(setup: Setup) -> RequestData:
    account, form = await setup.account(), {"name": _new_name(setup)}
    created = await account.xrpc.procedure(endpoints.CREATE_APP_PASSWORD, form)
    await setup.ctx.need_served(created)
    created.require()
    return RequestData(body=form)


async def _service_auth(setup: Setup) -> RequestData:
    query = {"aud": "did:web:example.invalid", "lxm": "com.example.atcontract.method"}
    return RequestData(query, live={"exp": int(time.time()) + _TOKEN_SECONDS})


async def _create_account(setup: Setup) -> RequestData:
    factory = setup.ctx.account_factory
    if factory.signup.description.get("phoneVerificationRequired") is True:
        raise Skip("needs a server that creates accounts without phone verification")
    # Having one new account shows that this run may create them, and that signup is open to it.
    async with accounts.PASSWORD(setup.ctx):
        pass
    form = await factory.signup.form()

    async def recorded(send: Send) -> Exchange:
        return (await factory.attempt(form, send))[0]

    return RequestData(body=form, live={"recoveryKey": new_key(setup)}, around=recorded)


async def _create_invited_account(setup: Setup) -> RequestData:
    call = await _create_account(setup)
    if "inviteCode" in call.body or not setup.ctx.settings.admin_password:
        return call
    return replace(call, live={"inviteCode": await new_invite_code(setup)})


async def _create_account_for_a_did(setup: Setup) -> RequestData:
    call, identity = await _create_account(setup), await new_identity(setup.ctx)
    token = identity.service_token(service_did(setup.ctx.account_factory), endpoints.CREATE_ACCOUNT)
    return replace(call, live={"did": identity.did}, bearer=token)


async def _set_status(setup: Setup, nsid: str, form: object = None) -> None:
    account = await setup.account()
    setup.defer_once(lambda: account.xrpc.procedure(endpoints.ACTIVATE_ACCOUNT))
    await account.xrpc.procedure(nsid, form)


async def _deactivate(setup: Setup) -> RequestData:
    await _set_status(setup, endpoints.ACTIVATE_ACCOUNT)
    return RequestData(body={})


async def _deactivate_for_deletion(setup: Setup) -> RequestData:
    if not (await setup.account()).created:
        raise Skip("needs a new account, as a server may act on `deleteAfter`")
    later = (datetime.now(UTC) + timedelta(days=3650)).isoformat(timespec="milliseconds")
    return replace(await _deactivate(setup), live={"deleteAfter": later})


async def _activate(setup: Setup) -> RequestData:
    await _set_status(setup, endpoints.DEACTIVATE_ACCOUNT, {})
    return RequestData()


NOTES = {
    "server.activateAccount": Note("lifecycle", "user", _activate, lease=accounts.STATUS),
    "server.checkAccountStatus": user_read(no_input),
    "server.createAccount": Note(
        "lifecycle",
        "none",
        _create_account,
        builds_at={"did": _create_account_for_a_did, "inviteCode": _create_invited_account},
        skip_on=["InvalidInviteCode"],
    ),
    "server.createAppPassword": Note("settings", "user", body(name=_new_name)),
    "server.createSession": Note(
        "write", "none", _create_session, lease=only_to_sign_in, skip_on=["AuthFactorTokenRequired"]
    ),
    "server.deactivateAccount": Note(
        "lifecycle",
        "user",
        _deactivate,
        lease=accounts.STATUS,
        builds_at={"deleteAfter": _deactivate_for_deletion},
    ),
    # Its session would be a third sign-in, more than a supplied account should spend.
    "server.deleteSession": Note("settings", "user", _spare_session),
    "server.describeServer": public_read(no_input),
    # A query, yet it creates codes.
    "server.getAccountInviteCodes": Note("settings", "user", no_input),
    "server.getServiceAuth": user_read(
        _service_auth, errors={"BadExpiration": ("exp", 1)}, skip_on=["BadExpiration"]
    ),
    "server.getSession": user_read(no_input),
    "server.listAppPasswords": user_read(no_input),
    "server.refreshSession": Note("write", "user", _spare_session, lease=only_to_sign_in),
    "server.reserveSigningKey": Note(
        "lifecycle", "none", request(body={}, live={"did": own_did}), lease=accounts.IDENTITY
    ),
    "server.revokeAppPassword": Note("settings", "user", _existing_app_password),
}
