"""Takedown and deletion: the credentials that they end, and those that they leave."""

from functools import partial

from atcontract.client import endpoints
from atcontract.client.forms import OPAQUE, repo_ref
from atcontract.client.oauth.grant import Grant
from atcontract.handwritten.kit.accounts import (
    Step,
    activate,
    delete_account,
    listed_repo,
    need_mailbox_or_admin,
    repo_status,
    set_takedown,
    shows_takedown,
    sign_in_anew,
    subject_status,
)
from atcontract.handwritten.kit.mailed_tokens import deletion_token, plc_token
from atcontract.handwritten.kit.migration import create_recoverable, sign_operation
from atcontract.handwritten.kit.oauth import sign_in
from atcontract.handwritten.kit.sessions import (
    add_app_password,
    get_session,
    refresh,
    service_token,
    with_token,
)
from atcontract.runner.dsl import (
    Account,
    Context,
    Exchange,
    Needs,
    Skip,
    divergence,
    must,
    should,
)

from . import change_check
from ._pair import UNTOUCHED, take_turn
from ._return import RETURNS, move_in_again

_ENDS_SESSIONS = "reference:takedown-ends-sessions"


async def _grant(ctx: Context, account: Account) -> Grant:
    """An OAuth session that has been seen to renew."""
    user = await sign_in(ctx, account)
    grant = user.granted(user.first)
    (await grant.refresh()).require()
    return grant


@change_check(
    "changes.takedown.credentials",
    rationale="Operators take down a stolen account, and lift that once the owner has it back.",
    expectations=[
        must(
            "password-needed",
            "allowTakendown opens no session for a wrong password.",
            cites="XRPC-52",
        ),
        should(
            "shown-to-admin",
            "getSubjectStatus shows the takedown, for that account alone.",
            cites="lexicon:com.atproto.admin.getSubjectStatus#main",
        ),
        divergence(
            "no-app-password",
            "allowTakendown opens no session for an app password.",
            cites="reference:takedown-app-password",
        ),
        divergence(
            "frozen",
            "An access token from before a takedown cannot upload, activate or add a password.",
            cites="reference:takedown-writes",
        ),
        divergence(
            "no-service-token",
            "A taken-down account gets no service token with which to act elsewhere.",
            cites="reference:takedown-service-token",
        ),
        divergence(
            "sessions-ended",
            "A session from before a takedown stays ended when that is lifted.",
            cites=_ENDS_SESSIONS,
        ),
        divergence(
            "grants-ended",
            "An OAuth session from before a takedown stays ended when that is lifted.",
            cites=_ENDS_SESSIONS,
        ),
        UNTOUCHED,
    ],
    requires=Needs(options=["admin_password"], endpoints=[endpoints.UPDATE_SUBJECT_STATUS]),
)
async def takedown(ctx: Context) -> None:
    """A takedown ends the account's sessions for good, and nobody else's."""
    alice, bob, pair = await take_turn(ctx)
    before = await pair.bobs_session()
    grants = None
    with ctx.attempt("grants-ended"):
        grants = await _grant(ctx, alice), await _grant(ctx, bob)
    take_down = partial(set_takedown, ctx.admin, repo_ref(alice.did))

    async def log_in(password: str) -> Exchange:
        form = {"identifier": alice.did, "password": password, "allowTakendown": True}
        return await ctx.xrpc.procedure(endpoints.CREATE_SESSION, form)

    app_password = app_login = None
    with ctx.attempt("no-app-password"):
        app_password = (await add_app_password(ctx, alice)).need(str, "password")
        app_login = await log_in(app_password)
    held = with_token(alice, alice.access_token)
    calls: dict[str, Step] = {
        "uploadBlob": partial(held.upload, b"atcontract", OPAQUE),
        "activateAccount": partial(activate, held),
        "createAppPassword": partial(add_app_password, ctx, alice, caller=held),
    }
    if grants:
        app = grants[0].app(token=grants[0].access_token)
        calls["uploadBlob by OAuth"] = partial(app.upload, b"atcontract", OPAQUE)
    controls = {name: await call() for name, call in calls.items()}

    (await take_down(True)).require()
    ctx.defer(lambda: sign_in_anew(alice))
    try:
        wrong, login = await log_in(f"not-{alice.password}"), await log_in(alice.password)
        ctx.expect_refused("password-needed", wrong, control=login)
        if app_password:
            ctx.expect_refused("no-app-password", await log_in(app_password), control=app_login)
        for name, call in calls.items():
            ctx.expect_refused("frozen", await call(), control=controls[name], note=name)
        with ctx.attempt("shown-to-admin"):
            for account in (alice, bob):
                shown = shows_takedown(await subject_status(ctx, did=account.did))
                ctx.expect("shown-to-admin", shown, equals=account is alice)
        with ctx.attempt("no-service-token"):
            owner = with_token(alice, login.need(str, "accessJwt"))
            minted, control = await service_token(owner), await service_token(bob)
            ctx.expect_refused("no-service-token", minted, control=control)
        ctx.expect(UNTOUCHED.id, await pair.bobs_session(), equals=before)
    finally:
        lifted = await take_down(False)
    lifted.require()

    renewal = await refresh(ctx, alice.refresh_token)
    ctx.expect_refused("sessions-ended", renewal, control=pair.first_refresh)
    with ctx.attempt():
        ctx.expect_ok(UNTOUCHED.id, await pair.refresh_bob(ctx), note="after a takedown")
    if grants:
        hers, his = grants
        earlier = hers.reply
        ctx.expect_refused("grants-ended", await hers.refresh(), control=earlier)
        ctx.expect_ok(UNTOUCHED.id, await his.refresh(), note="an OAuth session after a takedown")


@change_check(
    "changes.deletion.others",
    rationale="Deletion clears many tables, and one missing condition empties a table for all.",
    expectations=[
        should(
            "session-ended",
            "A deleted account's access token is refused.",
            cites="lexicon:com.atproto.server.deleteAccount#main",
        ),
        RETURNS,
        UNTOUCHED,
    ],
)
async def deletion(ctx: Context) -> None:
    """Deleting an account ends its session, and leaves other accounts as they were."""
    need_mailbox_or_admin(ctx)
    _, bob, pair = await take_turn(ctx)
    before = await pair.bobs_session()
    identity = None
    with ctx.attempt("returns"):
        # changes.deletion.by-admin tries the return after the other kind of deletion.
        ctx.need_options("mailbox", "plc_url")
        if not ctx.private_directory:
            raise Skip("needs a private PLC directory")
        identity, carol = await create_recoverable(ctx.account_factory)
    if identity is None:
        carol = await ctx.new_account()
    control, hosted = await get_session(ctx, carol.access_token), await repo_status(ctx, bob.did)
    listed = token = None
    with ctx.attempt():
        listed = await listed_repo(ctx, bob.did)
    with ctx.attempt():
        token = await plc_token(ctx, bob)
    if ctx.settings.mailbox:
        (await delete_account(carol, await deletion_token(ctx, carol))).require()
    else:
        (await ctx.admin.procedure(endpoints.ADMIN_DELETE_ACCOUNT, {"did": carol.did})).require()
    ctx.expect_refused("session-ended", await get_session(ctx, carol.access_token), control=control)
    if token:
        # The DID lives on, so this is the call that could still do harm.
        late = with_token(carol, carol.access_token).xrpc
        asked = await late.procedure(endpoints.REQUEST_PLC_OPERATION_SIGNATURE)
        ctx.expect_refused("session-ended", asked, control=control)
    ctx.expect(UNTOUCHED.id, await pair.bobs_session(), equals=before)
    with ctx.attempt():
        ctx.expect_ok(UNTOUCHED.id, await pair.refresh_bob(ctx), note="after a deletion")
    if hosted.ok:
        now = await repo_status(ctx, bob.did)
        ctx.expect(UNTOUCHED.id, now.get(), equals=hosted.get(), on=now, note="getRepoStatus")
    if listed:
        ctx.expect(UNTOUCHED.id, await listed_repo(ctx, bob.did), equals=listed, note="listRepos")
    if token:
        # The operation is never submitted.
        if not (signed := await sign_operation(bob, token)).ok:
            (await sign_operation(bob, await plc_token(ctx, bob))).require()
        ctx.expect_ok(UNTOUCHED.id, signed, note="a mailed token, after a deletion")
    if identity:
        with ctx.attempt("returns"):
            reply, _ = await move_in_again(ctx, identity)
            ctx.expect_ok("returns", reply)
