"""A new email address, and the tokens that were mailed before it."""

from contextlib import suppress
from functools import partial

from atcontract.client import endpoints
from atcontract.handwritten.kit.accounts import change_email, sign_in_anew, wrong_then_right
from atcontract.handwritten.kit.mailed_tokens import (
    confirm,
    confirm_email,
    confirmation_token,
    email_change_token,
    password_reset_token,
)
from atcontract.runner.dsl import Context, Exchange, Needs, Skip, divergence

from . import change_check
from ._pair import UNTOUCHED, take_turn


@change_check(
    "changes.email.old-tokens",
    rationale="People change their address because somebody else can read the old one.",
    expectations=[
        divergence(
            "reset-ended",
            "A reset token that was mailed to the former address resets no password.",
            cites="reference:new-address-ends-tokens",
        ),
        divergence(
            "confirmation-ended",
            "A token that was mailed to the former address does not confirm the new one.",
            cites="reference:new-address-ends-tokens",
        ),
        divergence(
            "own-account",
            "A token that was mailed to another account confirms no address.",
            cites="reference:mailed-token-account",
        ),
        divergence(
            "vetted",
            "updateEmail refuses a malformed address, and another account's.",
            cites="reference:email-vetted",
        ),
        UNTOUCHED,
    ],
    requires=Needs(options=["mailbox"], endpoints=[endpoints.UPDATE_EMAIL]),
)
async def old_tokens(ctx: Context) -> None:
    """A new email address ends the account's mailed tokens, and nobody else's."""
    alice, bob, pair = await take_turn(ctx)
    before = await pair.bobs_session()
    old_reset = old_confirmation = bobs = permission = None
    with ctx.attempt("reset-ended"):
        old_reset = await password_reset_token(ctx, alice)
    with ctx.attempt("confirmation-ended", "own-account"):
        old_confirmation = await confirmation_token(ctx, alice)
        bobs = await confirmation_token(ctx, bob)
    with suppress(Skip):
        permission = await email_change_token(ctx, alice)
    moved = (await change_email(ctx, alice, permission)).require()
    # Some servers keep the former address until the new one is confirmed.
    shown = (await alice.xrpc.query(endpoints.GET_SESSION)).need(str, "email")
    if shown.lower() != str(alice.email).lower():
        alice.email = shown
        ctx.save_credentials(alice)
        raise Skip("needs updateEmail to change the address at once")

    for case, address in (("malformed", "atcontract.example.com"), ("taken", bob.email)):
        reply = await change_email(ctx, alice, address=address)
        ctx.expect_refused("vetted", reply, control=moved, note=f"a {case} address")
        if reply.ok:
            (await change_email(ctx, alice)).require()

    if old_confirmation and bobs:
        with ctx.attempt("confirmation-ended", "own-account"):
            tokens = {"confirmation-ended": old_confirmation, "own-account": bobs}
            wrong = {id: partial(confirm, alice, token) for id, token in tokens.items()}
            refusals, control = await wrong_then_right(wrong, partial(confirm_email, ctx, alice))
            for id, refusal in refusals.items():
                ctx.expect_refused(id, refusal, control=control)

    async def reset(token: str) -> Exchange:
        """To the same password, so that the account is usable however this ends."""
        form = {"token": token, "password": alice.password}
        return await ctx.xrpc.procedure(endpoints.RESET_PASSWORD, form)

    if old_reset:
        with ctx.attempt("reset-ended"):
            ctx.defer(lambda: sign_in_anew(alice))
            stale = await reset(old_reset)
            control = stale if stale.ok else await reset(await password_reset_token(ctx, alice))
            ctx.expect_refused("reset-ended", stale, control=control)
    ctx.expect(UNTOUCHED.id, await pair.bobs_session(), equals=before)
    with ctx.attempt():
        ctx.expect_ok(UNTOUCHED.id, await pair.refresh_bob(ctx), note="after a password reset")
    if bobs and ctx.has_held("own-account"):
        note = "a mailed token, after another account's were ended"
        ctx.expect_ok(UNTOUCHED.id, await confirm(bob, bobs), note=note)
