"""Notes for the calls of com.atproto.server that send mail, or need a token from it."""

from functools import partial

from atcontract.client.endpoints import GET_SESSION
from atcontract.handwritten.kit import mailed_tokens as flows
from atcontract.handwritten.notes import _accounts as accounts
from atcontract.handwritten.notes._values import body, no_input, obtained, own
from atcontract.runner.contracts.note import Note, Setup
from atcontract.runner.contracts.request import RequestData
from atcontract.runner.dsl import Skip

_WRONG_TOKEN = {"InvalidToken": ("token", flows.WRONG_TOKEN)}
_RESET = body(password=accounts.same_password, token=obtained(flows.password_reset_token))
_CONFIRMATION = body(email=own("email"), token=obtained(flows.confirmation_token))


async def _is_confirmed(setup: Setup) -> bool:
    session = await (await setup.account()).xrpc.query(GET_SESSION)
    return session.get("emailConfirmed") is True


async def _request_confirmation(setup: Setup) -> RequestData:
    if not (await setup.account()).created and await _is_confirmed(setup):
        raise Skip("needs an email address that is not yet confirmed")
    return RequestData()


async def _update_email(setup: Setup) -> RequestData:
    data = await accounts.setting("email")(setup)
    if await _is_confirmed(setup):
        data.body["token"] = await flows.email_change_token(setup.ctx, await setup.account())
    return data


async def _update_confirmed_email(setup: Setup) -> RequestData:
    if not await _is_confirmed(setup):
        await flows.confirm_email(setup.ctx, await setup.account())
    return await _update_email(setup)


async def _delete_account(setup: Setup) -> RequestData:
    await setup.ctx.mailbox()  # Without one, no account should be made for this.
    account = await setup.ctx.new_account()
    token = await flows.deletion_token(setup.ctx, account)
    return RequestData(body={"did": account.did, "password": account.password, "token": token})


_signed_in = partial(Note, "lifecycle", "user", reaches="mail", lease=accounts.EMAIL)
_signed_out = partial(Note, "lifecycle", "none", reaches="mail", lease=accounts.PASSWORD)

NOTES = {
    "server.confirmEmail": _signed_in(_CONFIRMATION, errors=_WRONG_TOKEN),
    "server.deleteAccount": _signed_out(_delete_account, errors=_WRONG_TOKEN),
    "server.requestAccountDelete": _signed_in(no_input),
    # Other contracts confirm the usual account's address, after which a server may refuse this.
    "server.requestEmailConfirmation": _signed_in(_request_confirmation, lease=accounts.IDENTITY),
    "server.requestEmailUpdate": _signed_in(no_input),
    "server.requestPasswordReset": _signed_out(body(email=own("email"))),
    "server.resetPassword": _signed_out(_RESET, errors=_WRONG_TOKEN),
    "server.updateEmail": _signed_in(
        _update_email, builds_at={"token": _update_confirmed_email}, errors=_WRONG_TOKEN
    ),
}
