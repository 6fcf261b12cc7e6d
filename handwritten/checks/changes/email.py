"""A new email address, and the tokens that were mailed before it."""

from contextlib import suppress

from atcontract.client import endpoints
from atcontract.handwritten.kit.mailed_tokens import (
    confirmation_token,
    email_change_token,
    password_reset_token,
)
from atcontract.runner.dsl import Account, Context, Exchange, Needs, Skip, divergence

from . import change_check
from ._pair import UNTOUCHED, sign_in_anew, take_turn


async def _move(ctx: Context, account: Account, address: str, token: str | None = None) -> Exchange:
    form = {"email": address} | ({"token": token} if token else {})
    if (reply := await account.xrpc.procedure(endpoints.UPDATE_EMAIL, form)).ok:
        account.email = address
        ctx.save_credentials(account)
    return reply


async def _confirm(account: Account, token: str) -> Exchange:
    form = {"email": account.email, "token": token}
    return await account.xrpc.procedure(endpoints.CONFIRM_EMAIL, form)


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
    alice, bob, onlooker = await take_turn(ctx)
    old_reset = old_confirmation = bobs = permission = None
    with ctx.attempt("reset-ended"):
        old_reset = await password_reset_token(ctx, alice)
    with ctx.attempt("confirmation-ended", "own-account"):
        old_confirmation = await confirmation_token(ctx, alice)
        bobs = await confirmation_token(ctx, bob)
    with suppress(Skip):
        permission = await email_change_token(ctx, alice)
    moved = (await _move(ctx, alice, ctx.new_email(), permission)).require()
    # Some servers keep the former address until the new one is confirmed.
    shown = (await alice.xrpc.query(endpoints.GET_SESSION)).need(str, "email")
    if shown.lower() != str(alice.email).lower():
        alice.email = shown
        ctx.save_credentials(alice)
        raise Skip("needs updateEmail to change the address at once")

    for case, address in (
        ("malformed", "atcontract.example.com"),
        ("taken", str(bob.email)),
    ):
        reply = await _move(ctx, alice, address)
        ctx.expect_refused("vetted", reply, control=moved, note=f"a {case} address")
        if reply.ok:
            (await _move(ctx, alice, ctx.new_email())).require()

    if old_confirmation and bobs:
        with ctx.attempt("confirmation-ended", "own-account"):
            stale, foreign = await _confirm(alice, old_confirmation), await _confirm(alice, bobs)
            control = stale if stale.ok else foreign
            if not control.ok:
                control = await _confirm(alice, await confirmation_token(ctx, alice))
            ctx.expect_refused("confirmation-ended", stale, control=control)
            if not stale.ok:
                ctx.expect_refused("own-account", foreign, control=control)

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
    await onlooker.expect_same("a new address")
    await onlooker.expect_session("a password reset")
    if bobs and ctx.has_held("own-account"):
        note = "a mailed token, after another account's were ended"
        ctx.expect_ok(UNTOUCHED.id, await _confirm(bob, bobs), note=note)
