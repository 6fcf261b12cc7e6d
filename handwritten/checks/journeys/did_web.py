"""A did:web account, whose holder edits its document by hand and can get it wrong."""

from atcontract.client import endpoints
from atcontract.handwritten.kit.accounts import (
    activate,
    bystander,
    deactivate,
    reactivate,
    repo_status,
    sign_in_anew,
)
from atcontract.handwritten.kit.did_web import WebDid
from atcontract.handwritten.kit.fixtures import site
from atcontract.handwritten.kit.migration import create_for
from atcontract.handwritten.kit.plc import Identity
from atcontract.handwritten.kit.sessions import claims_of, service_token
from atcontract.protocol.keys import PrivateKey
from atcontract.runner.dsl import Context, Exchange, Needs, Skip, check, divergence, must, should

_SEE = "see migration.inbound.did-web"


@check(
    "journeys.did-web.life",
    tier=3,
    mode="lifecycle",
    rationale="Code that was written for did:plc asks the directory about every account.",
    expectations=[
        should(
            "signs-in",
            "A did:web signs in by its DID before activation, as migration tools do.",
            cites="ACCT-16",
        ),
        divergence(
            "not-early",
            "Activation is refused while the document has another host, or another key.",
            cites="reference:activation-checks-did",
        ),
        divergence(
            "valid-did",
            "checkAccountStatus calls a did:web valid once its document is right, and not before.",
            cites="reference:activation-checks-did",
        ),
        must("issuer", "A did:web account's service token names its DID.", cites="XRPC-33"),
        should(
            "returns", "A did:web account can be deactivated, and activated again.", cites="ACCT-08"
        ),
    ],
    requires=Needs(
        endpoints=[endpoints.GET_RECOMMENDED_DID_CREDENTIALS, endpoints.ACTIVATE_ACCOUNT]
    ),
)
async def life(ctx: Context) -> None:
    """A did:web account goes live only under the right document, and can leave and return."""
    web, own_key = WebDid(await ctx.use(site)), PrivateKey.generate()
    await ctx.use(bystander)
    former_key, former_host = own_key.public_key.did_key, web.url()
    web.publish_account(former_key, former_host)
    reply, account = await create_for(ctx, Identity(web.did, own_key))
    if account is None:
        raise Skip(f"needs a did:web account, but createAccount got {reply.summary}: {_SEE}")
    ctx.expect_ok("signs-in", await sign_in_anew(account))

    advice = await account.xrpc.query(endpoints.GET_RECOMMENDED_DID_CREDENTIALS)
    key = advice.need(str, "verificationMethods", "atproto")
    host = advice.need(str, "services", "atproto_pds", "endpoint")

    async def expect_validity(valid: bool, case: str) -> None:
        status = await account.xrpc.query(endpoints.CHECK_ACCOUNT_STATUS)
        with ctx.attempt("valid-did"):
            ctx.expect("valid-did", status.need(bool, "validDid"), equals=valid, note=case)

    async def activate_under(key: str, host: str) -> Exchange:
        web.publish_account(key, host, account.handle)
        return await activate(account)

    early = {"another host": await activate_under(key, former_host)}
    if not early["another host"].ok:
        early["another key"] = await activate_under(former_key, host)
    await expect_validity(False, "a wrong document")
    activated = await activate_under(key, host)
    for case, refusal in early.items():
        ctx.expect_refused("not-early", refusal, control=activated, note=case)
    if not activated.ok:
        raise Skip(f"needs the account to be activated, but that got {activated.summary}: {_SEE}")
    await expect_validity(True, "the right document")

    with ctx.attempt("issuer"):
        claims = claims_of((await service_token(account)).need(str, "token"))
        ctx.expect("issuer", claims.get("iss"), equals=web.did)

    await ctx.need_endpoints(endpoints.DEACTIVATE_ACCOUNT)
    if not ctx.expect_ok("returns", await deactivate(account), note="deactivating"):
        return
    if ctx.expect_ok("returns", await reactivate(account), note="activating again"):
        ctx.expect(
            "returns", (await repo_status(ctx, web.did)).require().get("active"), equals=True
        )
