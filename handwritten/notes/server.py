"""Notes for com.atproto.server, apart from the calls that send or need mail."""

import secrets
import time
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial

from atcontract.client.account import create_session
from atcontract.client.endpoints import (
    ACTIVATE_ACCOUNT,
    CREATE_ACCOUNT,
    CREATE_APP_PASSWORD,
    DEACTIVATE_ACCOUNT,
    DELETE_SESSION,
    REVOKE_APP_PASSWORD,
)
from atcontract.handwritten.kit.migration import service_did
from atcontract.handwritten.notes._common import (
    IDENTITY_ACCOUNT,
    PASSWORD_ACCOUNT,
    STATUS_ACCOUNT,
    new_key,
    on_success,
    plain,
)
from atcontract.handwritten.notes.admin import new_invite_code
from atcontract.runner.contracts.note import Around, Call, Note, Scene, Send
from atcontract.runner.dsl import Exchange, Skip

_TOKEN_SECONDS = 300


def _ending_sessions(scene: Scene) -> Around:
    """For `Call.around`: a session that a call opens on a supplied account is closed again."""

    def close_later(reply: Exchange) -> None:
        supplied = scene.leased and not scene.leased.created
        if supplied and isinstance(token := reply.get("refreshJwt"), str):
            scene.ctx.defer(lambda: scene.ctx.xrpc.bearer(token).procedure(DELETE_SESSION))

    return on_success(close_later)


async def _create_session(scene: Scene) -> Call:
    account = await scene.account()
    body = {"identifier": account.did, "password": account.password}
    return Call(body=body, around=_ending_sessions(scene))


async def _spare_session(scene: Scene) -> Call:
    """A session of its own, as the account's must outlive these calls."""
    account, around = await scene.account(), _ending_sessions(scene)
    session = await around(partial(create_session, account.server, account.did, account.password))
    return Call(bearer=session.need(str, "refreshJwt"), around=around)


async def _new_app_password(scene: Scene) -> Call:
    account, body = await scene.account(), {"name": f"atcontract-{secrets.token_hex(4)}"}

    def revoke_later(reply: Exchange) -> None:
        made = {"name": reply.get("name") or body["name"]}
        scene.ctx.defer(lambda: account.xrpc.procedure(REVOKE_APP_PASSWORD, made))

    return Call(body=body, around=on_success(revoke_later))


async def _existing_app_password(scene: Scene) -> Call:
    account, call = await scene.account(), await _new_app_password(scene)
    create = partial(account.xrpc.procedure, CREATE_APP_PASSWORD, call.body)
    (await call.around(create)).require()
    return Call(body=call.body)


async def _service_auth(scene: Scene) -> Call:
    params = {"aud": "did:web:example.invalid", "lxm": "com.example.atcontract.method"}
    return Call(params, live={"exp": int(time.time()) + _TOKEN_SECONDS})


async def _create_account(scene: Scene) -> Call:
    factory = scene.ctx.account_factory
    if factory.signup.description.get("phoneVerificationRequired") is True:
        raise Skip("needs a server that creates accounts without phone verification")
    # Having one new account shows that this run may create them, and that signup is open to it.
    async with PASSWORD_ACCOUNT(scene.ctx):
        pass
    form = await factory.signup.form()

    async def in_factory(send: Send) -> Exchange:
        return (await factory.attempt(form, send))[0]

    return Call(body=form, live={"recoveryKey": new_key()}, around=in_factory)


async def _create_invited_account(scene: Scene) -> Call:
    call = await _create_account(scene)
    if "inviteCode" in call.body or not scene.ctx.settings.admin_password:
        return call
    return replace(call, live={"inviteCode": await new_invite_code(scene)})


async def _create_account_for_a_did(scene: Scene) -> Call:
    from atcontract.handwritten.kit.plc import new_identity

    call, identity = await _create_account(scene), await new_identity(scene.ctx)
    token = identity.service_token(service_did(scene.ctx.account_factory), CREATE_ACCOUNT)
    return replace(call, live={"did": identity.did}, bearer=token)


async def _deactivate(scene: Scene) -> Call:
    account = await scene.account()
    activate = partial(account.xrpc.procedure, ACTIVATE_ACCOUNT)
    if scene.first_time():
        scene.ctx.defer(activate)
    else:
        await activate()
    return Call(body={})


async def _deactivate_for_deletion(scene: Scene) -> Call:
    if not (await scene.account()).created:
        raise Skip("needs a new account, as a server may act on `deleteAfter`")
    later = (datetime.now(UTC) + timedelta(days=3650)).isoformat(timespec="milliseconds")
    return replace(await _deactivate(scene), live={"deleteAfter": later})


async def _activate(scene: Scene) -> Call:
    account = await scene.account()
    if scene.first_time():
        scene.ctx.defer(lambda: account.xrpc.procedure(ACTIVATE_ACCOUNT))
    await account.xrpc.procedure(DEACTIVATE_ACCOUNT, {})
    return Call()


async def _reserve_key(scene: Scene) -> Call:
    return Call(body={}, live={"did": (await scene.account()).did})


NOTES = {
    "server.activateAccount": Note("lifecycle", "user", _activate, lease=STATUS_ACCOUNT),
    "server.checkAccountStatus": Note("read", "user", plain),
    "server.createAccount": Note(
        "lifecycle",
        "none",
        _create_account,
        special={"did": _create_account_for_a_did, "inviteCode": _create_invited_account},
        excuses=["InvalidInviteCode"],
    ),
    "server.createAppPassword": Note("settings", "user", _new_app_password),
    "server.createSession": Note(
        "write", "none", _create_session, excuses=["AuthFactorTokenRequired"]
    ),
    "server.deactivateAccount": Note(
        "lifecycle",
        "user",
        _deactivate,
        lease=STATUS_ACCOUNT,
        special={"deleteAfter": _deactivate_for_deletion},
    ),
    "server.deleteSession": Note("write", "user", _spare_session),
    "server.describeServer": Note("read", "none", plain),
    # A query, yet it creates codes.
    "server.getAccountInviteCodes": Note("settings", "user", plain),
    "server.getServiceAuth": Note(
        "read",
        "user",
        _service_auth,
        errors={"BadExpiration": ("exp", 1)},
        excuses=["BadExpiration"],
    ),
    "server.getSession": Note("read", "user", plain),
    "server.listAppPasswords": Note("read", "user", plain),
    "server.refreshSession": Note("write", "user", _spare_session),
    "server.reserveSigningKey": Note("lifecycle", "none", _reserve_key, lease=IDENTITY_ACCOUNT),
    "server.revokeAppPassword": Note("settings", "user", _existing_app_password),
}
