"""A did:web account, whose holder edits its document by hand and can get it wrong."""

from functools import partial

from atcontract.client import endpoints
from atcontract.handwritten.kit.accounts import (
    activate,
    bystander,
    deactivate,
    reactivate,
    repo_status,
    sign_in_anew,
    try_write,
    wrong_then_right,
)
from atcontract.handwritten.kit.did_web import WebDid, ok_through_site
from atcontract.handwritten.kit.fixtures import site
from atcontract.handwritten.kit.migration import create_for_web
from atcontract.handwritten.kit.oauth import GENERIC, sign_in
from atcontract.handwritten.kit.plc import Identity
from atcontract.handwritten.kit.sessions import (
    add_app_password,
    app_session,
    claims_of,
    log_in,
    service_token,
    with_token,
)
from atcontract.protocol.keys import PrivateKey
from atcontract.runner.dsl import (
    Account,
    Context,
    Exchange,
    Needs,
    Skip,
    check,
    divergence,
    must,
    should,
)

from . import need_oauth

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
            "Activation is refused while the document is missing, or has another host or key.",
            cites="reference:activation-checks-did",
        ),
        divergence(
            "valid-did",
            "checkAccountStatus calls a did:web valid once its document is right, and not before.",
            cites="reference:activation-checks-did",
        ),
        must("issuer", "A did:web account's service token names its DID.", cites="XRPC-33"),
        should(
            "app-password",
            "A did:web account signs in with an app password, and writes.",
            cites="XRPC-26",
        ),
        should(
            "oauth",
            "A did:web account signs in by OAuth, as its own DID, and writes.",
            cites="OAUTH-36",
        ),
        divergence(
            "owner-only",
            "Neither an app password nor transition:generic activates it again.",
            cites="reference:activation-needs-password",
        ),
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
    bob = await ctx.use(bystander)
    former_key, former_host = own_key.public_key.did_key, web.url()
    web.publish_account(former_key, former_host)
    reply, account = await create_for_web(ctx, Identity(web.did, own_key))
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

    web.withdraw()
    early = {"no document": await activate(account)}
    for case, mistake in {
        "another host": (key, former_host),
        "another key": (former_key, host),
    }.items():
        if not any(reply.ok for reply in early.values()):
            early[case] = await activate_under(*mistake)
    await expect_validity(False, "a wrong document")
    activated = await ok_through_site(partial(activate_under, key, host))
    for case, refusal in early.items():
        ctx.expect_refused("not-early", refusal, control=activated, note=case)
    if not activated.ok:
        raise Skip(f"needs the account to be activated, but that got {activated.summary}: {_SEE}")
    await expect_validity(True, "the right document")

    with ctx.attempt("issuer"):
        claims = claims_of((await service_token(account)).need(str, "token"))
        ctx.expect("issuer", claims.get("iss"), equals=web.did)

    apps: dict[str, Account] = {}
    with ctx.attempt("app-password"):
        password = (await add_app_password(ctx, account)).need(str, "password")
        if not (login := await log_in(ctx, web.did, password)).ok:
            # This skips a server whose app passwords work for nobody.
            await app_session(ctx, bob, await add_app_password(ctx, bob))
        if ctx.expect_ok("app-password", login):
            apps["app-password"] = with_token(account, login.need(str, "accessJwt"))
    with ctx.attempt("oauth"):
        await need_oauth(ctx)
        user = await sign_in(ctx, account)
        tried = user.first
        outcome = str(tried.stopped or tried.tokens.summary)
        if ctx.judge("oauth", tried.granted, expected="tokens", actual=outcome):
            ctx.expect("oauth", tried.tokens.get("sub"), equals=web.did)
            (grant := user.granted(tried)).need_scope(*GENERIC.split())
            apps["oauth"] = grant.app()
    for id, app in apps.items():
        with ctx.attempt(id):
            if not (written := await try_write(app, ctx.collection())).ok:
                await account.write()
            ctx.expect_ok(id, written)

    await ctx.need_endpoints(endpoints.DEACTIVATE_ACCOUNT)
    if not ctx.expect_ok("returns", await deactivate(account), note="deactivating"):
        return
    wrong = {id: partial(activate, app) for id, app in apps.items()}
    refusals, activated = await wrong_then_right(
        wrong, lambda: ok_through_site(partial(reactivate, account))
    )
    for id, refusal in refusals.items():
        ctx.expect_refused("owner-only", refusal, control=activated, note=id)
    if ctx.expect_ok("returns", activated, note="activating again"):
        ctx.expect(
            "returns", (await repo_status(ctx, web.did)).require().get("active"), equals=True
        )
