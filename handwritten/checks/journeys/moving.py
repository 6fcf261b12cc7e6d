"""Moving in and out again, as a tool tries it that holds an app password or an OAuth grant."""

from collections.abc import Awaitable, Callable
from functools import partial

from atcontract.client import endpoints
from atcontract.client.forms import OPAQUE
from atcontract.handwritten.kit.accounts import (
    activate,
    deactivate,
    reactivate,
    repo_status,
    try_write,
)
from atcontract.handwritten.kit.mailed_tokens import plc_token
from atcontract.handwritten.kit.migration import (
    import_repo,
    own_signed_operation,
    sign_operation,
    start_migration,
    submit_operation,
)
from atcontract.handwritten.kit.oauth import GENERIC, OAuthUser, sign_in
from atcontract.handwritten.kit.plc import Identity, directory
from atcontract.handwritten.kit.probes import procedure, query
from atcontract.handwritten.kit.repo_content import RepoContent
from atcontract.handwritten.kit.sessions import add_app_password, app_session, service_token
from atcontract.runner.dsl import Account, Context, Exchange, Needs, check, divergence, should

from . import need_oauth

_BY_APP_PASSWORD = "reference:migration-by-app-password"
_BY_OAUTH = "reference:migration-by-oauth"
# Reserved, so that nobody who reads the DID document is sent to a real server.
_NEW_HOST = "https://new.example.com"
_Step = Callable[[Account], Awaitable[Exchange]]


async def _carry(app: Account, owner: Account, blob: bytes) -> list[Exchange]:
    """A tool's answers as it copies a blob, but for those that the owner is refused too."""
    steps: list[_Step] = [
        lambda caller: caller.xrpc.query(endpoints.LIST_MISSING_BLOBS),
        lambda caller: caller.upload(blob, OPAQUE),
        lambda caller: caller.xrpc.query(endpoints.CHECK_ACCOUNT_STATUS),
    ]
    return [reply for step in steps if (reply := await step(app)).ok or (await step(owner)).ok]


@check(
    "journeys.migration.credentials",
    tier=3,
    mode="lifecycle",
    rationale="A move has states that other accounts never see, and each kind of session takes a "
    "path of its own through them.",
    expectations=[
        divergence(
            "app-password-limited",
            "An app password can neither import the repository nor activate the account.",
            cites=_BY_APP_PASSWORD,
        ),
        divergence(
            "app-password-carries",
            "An app password copies blobs during a move, and writes after it.",
            cites=_BY_APP_PASSWORD,
        ),
        divergence(
            "oauth-waits",
            "OAuth gives no tokens for an account that has yet to be activated.",
            cites="reference:oauth-deactivated",
        ),
        should(
            "oauth-signs-in",
            "An account that has moved in signs in by OAuth, as its own DID, and writes.",
            cites="OAUTH-36",
        ),
        divergence(
            "oauth-carries",
            "transition:generic finds and uploads a blob that the move left behind.",
            cites=_BY_OAUTH,
        ),
        should(
            "oauth-limited",
            "transition:generic can neither import into an inactive account nor activate it.",
            cites="PERM-02",
        ),
        should(
            "leaving-proof",
            "An rpc scope for createAccount gets the token that a new host asks for.",
            cites=["PERM-08", "ACCT-15"],
        ),
        divergence(
            "leaving-preferences",
            "An rpc scope for getPreferences reads what a move takes along.",
            cites=_BY_OAUTH,
        ),
        should(
            "leaving-identity",
            "identity:* has a token mailed, and with it the DID signed over to a new host.",
            cites=["PERM-16", "ACCT-23"],
        ),
        divergence(
            "leaving-deactivates",
            "account:status deactivates an account whose DID has moved away.",
            cites="reference:account-status",
        ),
    ],
    requires=Needs(endpoints=[endpoints.IMPORT_REPO]),
)
async def credentials(ctx: Context) -> None:
    """An app can help with any move, but makes one only with the scopes for it."""
    identity, owner = await start_migration(ctx)
    content = RepoContent(ctx.collection()).add_files()
    export, (early_blob, late_blob, _) = content.export(identity), content.blobs.values()
    app = None
    with ctx.attempt("app-password-limited", "app-password-carries"):
        app = await app_session(ctx, owner, await add_app_password(ctx, owner))
    with ctx.attempt("oauth-waits"):
        await need_oauth(ctx)
        early = (await sign_in(ctx, owner)).first
        ctx.judge("oauth-waits", not early.granted, expected="a refusal", actual="tokens")

    refusal = app and await import_repo(app, export)
    imported = (await import_repo(owner, export)).require()
    if app and refusal:
        ctx.expect_refused("app-password-limited", refusal, control=imported, note="importRepo")
        for reply in await _carry(app, owner, early_blob):
            ctx.expect_ok("app-password-carries", reply)
    (await submit_operation(owner, await own_signed_operation(ctx, identity, owner))).require()
    refusal = app and await activate(app)
    activated = refusal if refusal and refusal.ok else (await activate(owner)).require()
    await owner.write(collection=content.collection)
    if app and refusal:
        ctx.expect_refused(
            "app-password-limited", refusal, control=activated, note="activateAccount"
        )
        ctx.expect_ok("app-password-carries", await try_write(app, content.collection))

    await need_oauth(ctx)
    user = await sign_in(ctx, owner)
    tried = user.first
    outcome = str(tried.stopped or tried.tokens.summary)
    if not ctx.judge("oauth-signs-in", tried.granted, expected="tokens", actual=outcome):
        return
    ctx.expect("oauth-signs-in", tried.tokens.get("sub"), equals=owner.did)
    grant = user.granted(tried)
    grant.need_scope(*GENERIC.split())
    ctx.expect_ok("oauth-signs-in", await try_write(app := grant.app(), content.collection))
    for reply in await _carry(app, owner, late_blob):
        ctx.expect_ok("oauth-carries", reply)

    # The state of a move again, now with a grant in hand.
    (await deactivate(owner)).require()
    refusals = await import_repo(app, export), await activate(app)
    reactivated = await reactivate(owner)
    for refusal, control in zip(refusals, (imported, reactivated), strict=True):
        ctx.expect_refused("oauth-limited", refusal, control=control)
    with ctx.attempt("leaving-identity", "leaving-deactivates"):
        reactivated.require()
        await _move_out(ctx, user, identity)


async def _move_out(ctx: Context, user: OAuthUser, identity: Identity) -> None:
    """The run plays the new host. That an app password or a lesser scope is refused these steps
    is judged in auth.app-password and permissions."""
    owner = user.account

    async def app_with(scope: str) -> Account:
        (grant := await user.grant(scope)).need_scope(scope)
        return grant.app()

    async def expect_allowed(id: str, app: Account, step: _Step) -> Exchange:
        """Skips if the owner is refused too, and otherwise returns the answer that worked."""
        reply = await step(app)
        control = reply if reply.ok else (await step(owner)).require()
        ctx.expect_ok(id, reply)
        return control

    with ctx.attempt("leaving-proof"):
        app = await app_with(f"rpc:{endpoints.CREATE_ACCOUNT}?aud=*")
        await expect_allowed(
            "leaving-proof", app, partial(service_token, lxm=endpoints.CREATE_ACCOUNT)
        )
    with ctx.attempt("leaving-preferences"):
        app = await app_with(f"rpc:{endpoints.GET_PREFERENCES}?aud=*")
        await expect_allowed("leaving-preferences", app, query(endpoints.GET_PREFERENCES).send)
    # A tool asks for this before the DID moves. The specification does not list the scope.
    closing = None
    with ctx.attempt("leaving-deactivates"):
        closing = await app_with("account:status?action=manage")

    key, app = identity.key.public_key.did_key, await app_with("identity:*")
    # The host's rotation keys stay. Whether it signs those away is up to migration.peer.outbound.
    changes = {
        "verificationMethods": {"atproto": key},
        "services": {"atproto_pds": {"type": "AtprotoPersonalDataServer", "endpoint": _NEW_HOST}},
    }
    ask = procedure(endpoints.REQUEST_PLC_OPERATION_SIGNATURE).send
    token = await ctx.mailed_token(owner, lambda: expect_allowed("leaving-identity", app, ask))

    async def sign(caller: Account) -> Exchange:
        # A refusal may have spent the token.
        mailed = await plc_token(ctx, owner) if caller is owner else token
        return await sign_operation(caller, mailed, **changes)

    operation = (await expect_allowed("leaving-identity", app, sign)).need(dict, "operation")
    (await ctx.fetch("POST", f"{await ctx.use(directory)}/{owner.did}", json=operation)).require()
    if closing:
        await expect_allowed("leaving-deactivates", closing, deactivate)
        status = (await repo_status(ctx, owner.did)).require()
        ctx.expect("leaving-deactivates", status.get("active"), equals=False)
