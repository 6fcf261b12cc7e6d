"""Notes for the calls of com.atproto.server that send mail, or need a token from it."""

from functools import partial

from atcontract.client.endpoints import GET_SESSION
from atcontract.handwritten.kit import mailed_tokens as flows
from atcontract.handwritten.notes._common import (
    EMAIL_ACCOUNT,
    PASSWORD_ACCOUNT,
    changing,
    password_account,
    plain,
)
from atcontract.runner.contracts.note import Call, Note, Scene

_WRONG_TOKEN = {"InvalidToken": ("token", "AAAAA-AAAAA")}


async def _confirm_email(scene: Scene) -> Call:
    account = await scene.account()
    token = await flows.confirmation_token(scene.ctx, account)
    return Call(body={"email": account.email, "token": token})


async def _is_confirmed(scene: Scene) -> bool:
    session = await (await scene.account()).xrpc.query(GET_SESSION)
    return session.get("emailConfirmed") is True


async def _update_email(scene: Scene) -> Call:
    account = await scene.account()
    body = {"email": scene.ctx.new_email()}
    around = changing(scene, account, "email", body["email"])
    if await _is_confirmed(scene):
        body["token"] = await flows.email_change_token(scene.ctx, account)
    return Call(body=body, around=around)


async def _update_confirmed_email(scene: Scene) -> Call:
    if not await _is_confirmed(scene):
        await flows.confirm_email(scene.ctx, await scene.account())
    return await _update_email(scene)


async def _request_reset(scene: Scene) -> Call:
    return Call(body={"email": (await scene.account()).email})


async def _reset_password(scene: Scene) -> Call:
    account = await password_account(scene)
    token = await flows.password_reset_token(scene.ctx, account)
    return Call(body={"token": token, "password": account.password})


async def _delete_account(scene: Scene) -> Call:
    await scene.ctx.mailbox()  # Without one, no account should be made for this.
    account = await scene.ctx.new_account()
    token = await flows.deletion_token(scene.ctx, account)
    return Call(body={"did": account.did, "password": account.password, "token": token})


_signed_in = partial(Note, "lifecycle", "user", reaches="mail", lease=EMAIL_ACCOUNT)
_signed_out = partial(Note, "lifecycle", "none", reaches="mail", lease=PASSWORD_ACCOUNT)

NOTES = {
    "server.confirmEmail": _signed_in(_confirm_email, errors=_WRONG_TOKEN),
    "server.deleteAccount": _signed_out(_delete_account, errors=_WRONG_TOKEN),
    "server.requestAccountDelete": _signed_in(plain),
    "server.requestEmailConfirmation": _signed_in(plain),
    "server.requestEmailUpdate": _signed_in(plain),
    "server.requestPasswordReset": _signed_out(_request_reset),
    "server.resetPassword": _signed_out(_reset_password, errors=_WRONG_TOKEN),
    "server.updateEmail": _signed_in(
        _update_email, special={"token": _update_confirmed_email}, errors=_WRONG_TOKEN
    ),
}
