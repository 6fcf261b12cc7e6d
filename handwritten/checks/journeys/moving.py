"""Moving in, as a tool tries it that holds an app password or an OAuth grant."""

from collections.abc import Awaitable, Callable

from atcontract.client import endpoints
from atcontract.client.forms import OPAQUE
from atcontract.handwritten.kit.accounts import activate, deactivate, reactivate, try_write
from atcontract.handwritten.kit.migration import (
    import_repo,
    own_signed_operation,
    start_migration,
    submit_operation,
)
from atcontract.handwritten.kit.oauth import GENERIC, sign_in
from atcontract.handwritten.kit.repo_content import RepoContent
from atcontract.handwritten.kit.sessions import add_app_password, app_session
from atcontract.runner.dsl import Account, Context, Exchange, Needs, check, divergence, should

from . import need_oauth

_BY_APP_PASSWORD = "reference:migration-by-app-password"


async def _carry(app: Account, owner: Account, blob: bytes) -> list[Exchange]:
    """A tool's answers as it copies a blob, but for those that the owner is refused too."""
    steps: list[Callable[[Account], Awaitable[Exchange]]] = [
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
            cites="reference:migration-by-oauth",
        ),
        should(
            "oauth-limited",
            "transition:generic can neither import into an inactive account nor activate it.",
            cites="PERM-02",
        ),
    ],
    requires=Needs(endpoints=[endpoints.IMPORT_REPO]),
)
async def credentials(ctx: Context) -> None:
    """An app's credentials can help with a move, but only the password can make it."""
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
    controls = imported, await reactivate(owner)
    for refusal, control in zip(refusals, controls, strict=True):
        ctx.expect_refused("oauth-limited", refusal, control=control)
