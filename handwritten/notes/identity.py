"""Notes for com.atproto.identity."""

from functools import partial
from typing import Any

from atcontract.client.endpoints import UPDATE_HANDLE
from atcontract.handwritten.kit.deployment import behind_entryway, hands_out
from atcontract.handwritten.kit.fixtures import hosted
from atcontract.handwritten.kit.mailed_tokens import plc_token
from atcontract.handwritten.kit.migration import host_signed_operation, recommended_credentials
from atcontract.handwritten.notes import _accounts as accounts
from atcontract.handwritten.notes._values import (
    body,
    hosted_did,
    no_input,
    obtained,
    once,
    own_did,
    params,
    public_read,
    user_read,
)
from atcontract.runner.contracts.note import Note, Setup
from atcontract.runner.contracts.request import RequestData
from atcontract.runner.contracts.values import VALID_FORMATS
from atcontract.runner.dsl import Skip


async def _resolve_handle(setup: Setup) -> RequestData:
    handle = (await setup.ctx.use(hosted)).handle
    if handle is None or handle == "handle.invalid":
        raise Skip("needs a hosted account with a valid handle: name one by handle or DID")
    # Any other handle is in the hands of its holder or the entryway, and may have lapsed.
    own = hands_out(setup.ctx, handle) and not await behind_entryway(setup.ctx)
    return RequestData({"handle": handle}, guessed=not own)


async def _update_handle(setup: Setup) -> RequestData:
    account = await setup.account()
    if not account.created:
        restore = partial(account.xrpc.procedure, UPDATE_HANDLE, {"handle": account.handle})
        setup.defer_once(
            partial(accounts.changing(setup, account, "handle", account.handle), restore)
        )
    return await accounts.setting("handle")(setup)


@once
async def _credentials(setup: Setup) -> dict[str, Any]:
    return await recommended_credentials(await setup.account())


async def _sign_operation(setup: Setup) -> RequestData:
    account, live = await setup.account(), await _credentials(setup)
    return RequestData(body={"token": await plc_token(setup.ctx, account)}, live=live)


def _no_did(path: str) -> dict[str, tuple[str, str]]:
    return {"DidNotFound": (path, VALID_FORMATS["did"])}


# An operation that changes nothing.
_SIGNED = obtained(lambda ctx, account: host_signed_operation(ctx, account, {}))
_plc = partial(Note, "lifecycle", "user", reaches="mail", lease=accounts.IDENTITY)

NOTES = {
    "identity.getRecommendedDidCredentials": user_read(no_input),
    # Its lexicon leaves authentication to the server, so being let in without it is no fault.
    "identity.refreshIdentity": Note(
        "settings", "none", body(identifier=own_did), skip_on=["AuthMissing"]
    ),
    "identity.requestPlcOperationSignature": _plc(no_input),
    "identity.resolveDid": public_read(params(did=hosted_did), errors=_no_did("did")),
    "identity.resolveHandle": public_read(_resolve_handle, skip_on=["HandleNotFound"]),
    "identity.resolveIdentity": public_read(
        params(identifier=hosted_did), errors=_no_did("identifier")
    ),
    "identity.signPlcOperation": _plc(_sign_operation),
    "identity.submitPlcOperation": _plc(body(operation=_SIGNED)),
    "identity.updateHandle": Note("lifecycle", "user", _update_handle, lease=accounts.IDENTITY),
}
