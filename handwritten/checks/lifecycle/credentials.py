"""The email address and the password, which mailed tokens guard."""

import asyncio
from functools import partial

from atcontract.client import endpoints
from atcontract.client.account import create_session
from atcontract.handwritten.kit.accounts import (
    change_email,
    change_password,
    need_mailbox_or_admin,
    sign_in_anew,
    wrong_then_right,
)
from atcontract.handwritten.kit.mailed_tokens import (
    WRONG_TOKEN,
    confirm,
    confirmation_token,
    email_change_token,
    password_reset_token,
)
from atcontract.handwritten.kit.sessions import refresh
from atcontract.handwritten.kit.waiting import need_time
from atcontract.runner.dsl import Context, Exchange, Needs, divergence, must, should

from . import lifecycle_check
from ._shared import expect_mail, lexicon, mailed

_CONFIRM, _UPDATE = lexicon("server.confirmEmail"), lexicon("server.updateEmail")
_RESET = lexicon("server.resetPassword")
# In seconds: the reference's, and a little more.
TOKEN_LIFETIME = 15 * 60 + 2


@lifecycle_check(
    "account.email.confirm-and-change",
    tier=3,
    authority="lexicon",
    rationale="Whoever controls the address can reset the password and sign away the identity.",
    expectations=[
        mailed("server.requestEmailConfirmation", "server.requestEmailUpdate"),
        must("confirm-guarded", "A wrong token confirms no email address.", cites=_CONFIRM),
        should("own-address", "The mailed token confirms no other address.", cites=_CONFIRM),
        should("confirmed", "The mailed token confirms the email address.", cites=_CONFIRM),
        divergence(
            "single-use", "A token for confirming works once.", cites="reference:mailed-token-once"
        ),
        must(
            "change-guarded",
            "A confirmed email address changes only with the mailed token.",
            cites=_UPDATE,
        ),
        should(
            "changed", "After an email change, the session shows the new address.", cites=_UPDATE
        ),
        should(
            "unconfirmed-again", "A changed email address is not yet confirmed.", cites=_CONFIRM
        ),
        should(
            "error-name",
            "Another address gets InvalidEmail, and a change with no token TokenRequired.",
            cites="XRPC-10",
        ),
    ],
    requires=Needs(
        accounts=["alice"],
        kind="fresh",
        options=["mailbox"],
        endpoints=[endpoints.CONFIRM_EMAIL, endpoints.UPDATE_EMAIL],
    ),
)
async def email(ctx: Context) -> None:
    """An email address is confirmed and changed only with the tokens mailed to it."""
    alice = await ctx.account("alice")

    async def session() -> Exchange:
        return (await alice.xrpc.query(endpoints.GET_SESSION)).require()

    token = await expect_mail(ctx, confirmation_token(ctx, alice))
    refusals, reply = await wrong_then_right(
        {
            "confirm-guarded": partial(confirm, alice, WRONG_TOKEN),
            "own-address": partial(confirm, alice, token, ctx.new_email()),
        },
        partial(confirm, alice, token),
    )
    if not reply.ok:
        # A server may spend the token on the attempt with the other address.
        reply = await confirm(alice, token := await confirmation_token(ctx, alice))
    for id, refusal in refusals.items():
        if ctx.expect_refused(id, refusal, control=reply) and id == "own-address":
            # A server may tie the token to its address, which makes it the token that is wrong.
            names = "InvalidEmail", "InvalidToken"
            ctx.expect("error-name", refusal.error, one_of=names, on=refusal, note=id)
    ctx.expect_ok("confirmed", reply)
    reply.require()
    ctx.expect("confirmed", (await session()).get("emailConfirmed"), differs_from=False)
    if not ctx.has_broken("confirm-guarded"):
        ctx.expect_refused("single-use", await confirm(alice, token), control=reply)

    wrong = {"no token": None, "a made-up token": WRONG_TOKEN}
    with ctx.attempt():
        wrong["a token for resetting the password"] = await password_reset_token(ctx, alice)
    refusals = {case: await change_email(ctx, alice, token) for case, token in wrong.items()}
    control = None
    with ctx.attempt("changed", "unconfirmed-again"):
        token = await expect_mail(ctx, email_change_token(ctx, alice))
        control = await change_email(ctx, alice, token)
        if ctx.expect_ok("changed", control):
            shown = await session()
            if (address := shown.get("email")) is not None:
                ctx.expect("changed", str(address).lower(), equals=str(alice.email).lower())
            ctx.expect("unconfirmed-again", shown.get("emailConfirmed"), differs_from=True)
    for case, refusal in refusals.items():
        refused = ctx.expect_refused("change-guarded", refusal, control=control, note=case)
        if refused and wrong[case] is None:
            ctx.expect("error-name", refusal.error, equals="TokenRequired", on=refusal, note=case)


@lifecycle_check(
    "account.password.reset",
    tier=3,
    authority="lexicon",
    rationale="A reset is how an owner takes an account back, and how a thief would take it.",
    expectations=[
        mailed("server.requestPasswordReset"),
        must("guarded", "A made-up token resets no password.", cites=_RESET),
        should("own-token", "A token mailed for another purpose resets no password.", cites=_RESET),
        should("reset", "After a password reset, the new password signs in.", cites=_RESET),
        must(
            "old-refused",
            "After a password reset, the old password no longer signs in.",
            cites=_RESET,
        ),
        divergence(
            "single-use", "A password reset token works once.", cites="reference:mailed-token-once"
        ),
        divergence(
            "sessions-ended",
            "A password reset ends earlier sessions.",
            cites="reference:reset-ends-sessions",
        ),
        divergence(
            "tokens-expire",
            "A token that was mailed over 15 minutes ago is refused.",
            cites="reference:mailed-token-expiry",
        ),
        should("error-name", "An expired token gets ExpiredToken.", cites="XRPC-10"),
    ],
    requires=Needs(accounts=["alice"], kind="fresh"),
)
async def password(ctx: Context) -> None:
    """A password reset replaces the old password."""
    need_mailbox_or_admin(ctx)
    alice = await ctx.account("alice")
    old, old_refresh = alice.password, alice.refresh_token
    reset = partial(change_password, ctx, alice)
    if ctx.settings.mailbox:
        refusals = {"guarded": await reset(WRONG_TOKEN)}
        with ctx.attempt("own-token"):
            other = await confirmation_token(ctx, alice)
            refusals["own-token"] = await reset(other)
        token = await expect_mail(ctx, password_reset_token(ctx, alice))
        control = await reset(token)
        for id, refusal in refusals.items():
            ctx.expect_refused(id, refusal, control=control)
        ctx.expect_ok("reset", control)
        ctx.expect_refused("single-use", await reset(token), control=control.require())
    else:
        for id in ("mailed", "guarded", "own-token", "single-use"):
            ctx.unevaluated(id, "needs --mailbox; the password was set as admin instead")
        (await reset()).require()

    login, stale, renewal = await asyncio.gather(
        sign_in_anew(alice, alice.handle),
        create_session(ctx.xrpc, alice.handle, old),
        refresh(ctx, old_refresh),
    )
    ctx.expect_refused("old-refused", stale, control=login)
    ctx.expect_refused("sessions-ended", renewal, control=login)
    ctx.expect_ok("reset", login)

    with ctx.attempt("tokens-expire", "error-name"):
        need_time(ctx, TOKEN_LIFETIME)
        uses = {password_reset_token: reset, confirmation_token: partial(confirm, alice)}
        old_tokens = {ask: await ask(ctx, alice) for ask in uses}
        await asyncio.sleep(TOKEN_LIFETIME)
        # The reset comes last, as it ends the session.
        for ask, use in reversed(uses.items()):
            late = await use(old_tokens[ask])
            control = late if late.ok else await use(await ask(ctx, alice))
            if ctx.expect_refused("tokens-expire", late, control=control):
                ctx.expect("error-name", late.error, equals="ExpiredToken", on=late)
