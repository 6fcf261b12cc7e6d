"""The email address and the password, which mailed tokens guard."""

import asyncio
import secrets

from atcontract.client import endpoints
from atcontract.client.account import create_session
from atcontract.handwritten.kit.accounts import change_email, need_mailbox_or_admin
from atcontract.handwritten.kit.mailed_tokens import (
    WRONG_TOKEN,
    confirmation_token,
    email_change_token,
    password_reset_token,
)
from atcontract.handwritten.kit.sessions import refresh
from atcontract.runner.dsl import Context, Exchange, Needs, divergence, must, should

from . import lifecycle_check
from ._shared import expect_mail, lexicon, mailed

_CONFIRM, _UPDATE = lexicon("server.confirmEmail"), lexicon("server.updateEmail")
_RESET = lexicon("server.resetPassword")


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

    async def confirm(token: str, address: str | None = None) -> Exchange:
        form = {"email": address or alice.email, "token": token}
        return await alice.xrpc.procedure(endpoints.CONFIRM_EMAIL, form)

    async def session() -> Exchange:
        return (await alice.xrpc.query(endpoints.GET_SESSION)).require()

    token = await expect_mail(ctx, confirmation_token(ctx, alice))
    refusal = await confirm(WRONG_TOKEN)
    if refusal.ok:
        ctx.expect_refused("confirm-guarded", refusal, control=None)
    else:
        other = await confirm(token, ctx.new_email())
        reply = other if other.ok else await confirm(token)
        if not reply.ok:
            # A server may spend the token on the attempt with the other address.
            reply = await confirm(await confirmation_token(ctx, alice))
        ctx.expect_refused("own-address", other, control=reply)
        ctx.expect_refused("confirm-guarded", refusal, control=reply)
        ctx.expect_ok("confirmed", reply)
        reply.require()
    ctx.expect("confirmed", (await session()).get("emailConfirmed"), differs_from=False)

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
            if shown.get("email") is not None:
                ctx.expect(
                    "changed", str(shown.get("email")).lower(), equals=str(alice.email).lower()
                )
            ctx.expect("unconfirmed-again", shown.get("emailConfirmed"), differs_from=True)
    for case, refusal in refusals.items():
        ctx.expect_refused("change-guarded", refusal, control=control, note=case)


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
    ],
    requires=Needs(accounts=["alice"], kind="fresh"),
)
async def password(ctx: Context) -> None:
    """A password reset replaces the old password."""
    need_mailbox_or_admin(ctx)
    alice = await ctx.account("alice")
    old, old_refresh = alice.password, alice.refresh_token

    async def reset(token: str | None) -> Exchange:
        """With no token, as admin."""
        new = secrets.token_urlsafe(18)
        ctx.secrets.add(new)
        if token:
            form = {"token": token, "password": new}
            reply = await ctx.xrpc.procedure(endpoints.RESET_PASSWORD, form)
        else:
            form = {"did": alice.did, "password": new}
            reply = await ctx.admin.procedure(endpoints.UPDATE_ACCOUNT_PASSWORD, form)
        if reply.ok:
            alice.password = new
            ctx.save_credentials(alice)
        return reply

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
        (await reset(None)).require()

    login, stale, renewal = await asyncio.gather(
        create_session(ctx.xrpc, alice.handle, alice.password),
        create_session(ctx.xrpc, alice.handle, old),
        refresh(ctx, old_refresh),
    )
    ctx.expect_refused("old-refused", stale, control=login)
    ctx.expect_refused("sessions-ended", renewal, control=login)
    if ctx.expect_ok("reset", login):
        alice.adopt(login)
