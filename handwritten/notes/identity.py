"""Notes for com.atproto.identity."""

from functools import partial

from atcontract.client.endpoints import UPDATE_HANDLE
from atcontract.handwritten.kit.fixtures import hosted
from atcontract.handwritten.kit.mailed_tokens import plc_token
from atcontract.handwritten.kit.migration import host_signed_operation, recommended_credentials
from atcontract.handwritten.notes._common import (
    IDENTITY_ACCOUNT,
    account_as,
    changing,
    hosted_as,
    plain,
)
from atcontract.runner.contracts.note import Call, Note, Scene
from atcontract.runner.dsl import Skip


async def _resolve_handle(scene: Scene) -> Call:
    handle = (await scene.ctx.use(hosted)).handle
    if handle in (None, "handle.invalid"):
        raise Skip("needs a hosted account with a valid handle: name one by handle or DID")
    return Call({"handle": handle})


async def _update_handle(scene: Scene) -> Call:
    account = await scene.account()
    handle = scene.ctx.new_handle()
    if not account.created and scene.first_time():
        restore = partial(account.xrpc.procedure, UPDATE_HANDLE, {"handle": account.handle})
        scene.ctx.defer(partial(changing(scene, account, "handle", account.handle), restore))
    return Call(body={"handle": handle}, around=changing(scene, account, "handle", handle))


async def _sign_operation(scene: Scene) -> Call:
    account = await scene.account()
    live = await recommended_credentials(account)
    return Call(body={"token": await plc_token(scene.ctx, account)}, live=live)


async def _submit_operation(scene: Scene) -> Call:
    """An operation that changes nothing."""
    operation = await host_signed_operation(scene.ctx, await scene.account(), {})
    return Call(body={"operation": operation})


_plc = partial(Note, "lifecycle", "user", reaches="mail", lease=IDENTITY_ACCOUNT)

NOTES = {
    "identity.getRecommendedDidCredentials": Note("read", "user", plain),
    # Its lexicon leaves authentication to the server, so being let in without it is no fault.
    "identity.refreshIdentity": Note(
        "settings", "none", account_as("identifier"), excuses=["AuthMissing"]
    ),
    "identity.requestPlcOperationSignature": _plc(plain),
    "identity.resolveDid": Note("read", "none", hosted_as("did")),
    "identity.resolveHandle": Note("read", "none", _resolve_handle, excuses=["HandleNotFound"]),
    "identity.resolveIdentity": Note("read", "none", hosted_as("identifier")),
    "identity.signPlcOperation": _plc(_sign_operation),
    "identity.submitPlcOperation": _plc(_submit_operation),
    "identity.updateHandle": Note("lifecycle", "user", _update_handle, lease=IDENTITY_ACCOUNT),
}
