"""An administrator's changes, each read back as the user sees it."""

from atcontract.client import endpoints
from atcontract.client.forms import repo_ref
from atcontract.handwritten.kit.accounts import (
    activate,
    change_password,
    describe_repo,
    repo_status,
    sign_in_anew,
)
from atcontract.handwritten.kit.mailed_tokens import password_reset_token
from atcontract.handwritten.kit.sessions import refresh, unique_text
from atcontract.runner.dsl import Context, Needs, Skip, divergence, should

from . import change_check
from ._pair import UNTOUCHED, take_turn

_INFOS = "com.atproto.admin.getAccountInfos"


@change_check(
    "changes.admin.effects",
    rationale="An operator who rescues a stolen account sees only the answer 200.",
    expectations=[
        should(
            "email",
            "The session shows the address that an administrator set.",
            cites=f"lexicon:{endpoints.UPDATE_ACCOUNT_EMAIL}#main",
        ),
        should(
            "handle",
            "describeRepo shows the handle that an administrator set.",
            cites=f"lexicon:{endpoints.UPDATE_ACCOUNT_HANDLE}#main",
        ),
        should(
            "password",
            "The password that an administrator set signs in.",
            cites=f"lexicon:{endpoints.UPDATE_ACCOUNT_PASSWORD}#main",
        ),
        divergence(
            "sessions-ended",
            "A password that an administrator sets ends earlier sessions.",
            cites="reference:reset-ends-sessions",
        ),
        should(
            "deactivated",
            "getRepoStatus follows an administrator's deactivation, and its undoing.",
            cites=[f"lexicon:{endpoints.UPDATE_SUBJECT_STATUS}#main", "ACCT-02"],
        ),
        should(
            "mail",
            "The mail that sendEmail reports as sent arrives.",
            cites=f"lexicon:{endpoints.SEND_EMAIL}#main",
        ),
        should(
            "invites",
            "getAccountInfos shows whose invites an administrator has disabled, and enabled again.",
            cites=[f"lexicon:{nsid}#main" for nsid in (_INFOS, endpoints.DISABLE_ACCOUNT_INVITES)],
        ),
        UNTOUCHED,
    ],
    requires=Needs(options=["admin_password"], endpoints=[endpoints.UPDATE_SUBJECT_STATUS]),
)
async def effects(ctx: Context) -> None:
    """An administrator's change takes effect, on that account alone."""
    alice, bob, pair = await take_turn(ctx)
    before = await pair.bobs_session()

    async def change(nsid: str, **form: object) -> None:
        await ctx.need_endpoints(nsid)
        (await ctx.admin.procedure(nsid, form)).require()

    with ctx.attempt("email"):
        email = ctx.new_email()
        await change(endpoints.UPDATE_ACCOUNT_EMAIL, account=alice.did, email=email)
        shown = (await alice.xrpc.query(endpoints.GET_SESSION)).need(str, "email")
        if ctx.expect("email", shown.lower(), equals=email.lower()):
            alice.email = email
            ctx.save_credentials(alice)

    with ctx.attempt("handle"):
        handle = ctx.new_handle()
        await change(endpoints.UPDATE_ACCOUNT_HANDLE, did=alice.did, handle=handle)
        shown = (await describe_repo(ctx, alice.did)).need(str, "handle")
        if ctx.expect("handle", shown, equals=handle):
            alice.handle = handle
            ctx.save_credentials(alice)

    with ctx.attempt("password", "sessions-ended"):
        old, old_session = alice.password, alice.refresh_token
        await ctx.need_endpoints(endpoints.UPDATE_ACCOUNT_PASSWORD)
        (await change_password(ctx, alice)).require()
        if ctx.expect_ok("password", login := await sign_in_anew(alice)):
            ctx.expect_refused("sessions-ended", await refresh(ctx, old_session), control=login)
        else:
            alice.password = old
            ctx.save_credentials(alice)
        with ctx.attempt():
            ctx.expect_ok(UNTOUCHED.id, await pair.refresh_bob(ctx), note="after a new password")
        ctx.expect_ok(UNTOUCHED.id, await sign_in_anew(bob), note="signing in after a new password")

    with ctx.attempt("mail"):
        inbox, text = await (await ctx.mailbox()).watch(str(alice.email)), unique_text()
        form = {"recipientDid": alice.did, "senderDid": bob.did, "content": text}
        await ctx.need_served(sent := await ctx.admin.procedure(endpoints.SEND_EMAIL, form))
        if not sent.need(bool, "sent"):
            raise Skip("the server says that it sent no mail")
        while (mail := await inbox.next(ctx.settings.timeout)) and text not in mail.text:
            pass
        if mail is None:
            # This skips unless the server's other mail reaches the run.
            await password_reset_token(ctx, alice)
        note = "the server may have a setting of its own for moderation mail"
        ctx.judge("mail", bool(mail), expected="a mail", actual="none", on=sent, note=note)

    with ctx.attempt("invites"):
        switches = {
            endpoints.DISABLE_ACCOUNT_INVITES: True,
            endpoints.ENABLE_ACCOUNT_INVITES: False,
        }
        for nsid, disabled in switches.items():
            await change(nsid, account=alice.did)
            infos = await ctx.admin.query(_INFOS, {"dids": [alice.did, bob.did]})
            found = [each for each in infos.need(list, "infos") if isinstance(each, dict)]
            states = {str(each.get("did")): each.get("invitesDisabled") for each in found}
            # The field is optional.
            if states.get(alice.did) is not None:
                ctx.expect("invites", states[alice.did], equals=disabled)
                ctx.expect(
                    "invites", states.get(bob.did), differs_from=True, note="another account"
                )
            ctx.expect("invites", set(states), equals={alice.did, bob.did}, note="the accounts")

    async def set_deactivated(applied: bool) -> None:
        status = {"subject": repo_ref(alice.did), "deactivated": {"applied": applied}}
        await change(endpoints.UPDATE_SUBJECT_STATUS, **status)

    async def is_active() -> object:
        return (await repo_status(ctx, alice.did)).require().get("active")

    with ctx.attempt("deactivated"):
        await set_deactivated(True)
        try:
            ctx.expect("deactivated", await is_active(), equals=False)
            ctx.expect(UNTOUCHED.id, await pair.bobs_session(), equals=before)
            if not ctx.has_broken("deactivated") and (await activate(bob)).ok:
                note = "an inactive account, after another's activation"
                ctx.expect(UNTOUCHED.id, await is_active(), equals=False, note=note)
        finally:
            await set_deactivated(False)
        ctx.expect("deactivated", await is_active(), equals=True)
