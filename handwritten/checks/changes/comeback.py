"""An account that an administrator deletes, and whose holder then brings its DID back."""

from typing import Any

from atcontract.client import endpoints
from atcontract.handwritten.kit.accounts import (
    GET_SUBJECT_STATUS,
    bystander,
    change_password,
    repo_status,
)
from atcontract.handwritten.kit.mailed_tokens import password_reset_token
from atcontract.handwritten.kit.migration import create_recoverable
from atcontract.handwritten.kit.sessions import refresh
from atcontract.handwritten.kit.stream import stream
from atcontract.runner.dsl import Context, Exchange, Needs, divergence, should

from . import change_check
from ._return import RETURNS, move_in_again

_DELETE = f"lexicon:{endpoints.ADMIN_DELETE_ACCOUNT}#main"


async def _calls_about(ctx: Context, did: str) -> dict[str, Exchange]:
    """What an administrator may ask of one account, by NSID."""
    queries = (endpoints.GET_ACCOUNT_INFO, GET_SUBJECT_STATUS)
    forms: dict[str, dict[str, Any]] = {
        endpoints.UPDATE_ACCOUNT_EMAIL: {"account": did, "email": ctx.new_email()},
        endpoints.UPDATE_ACCOUNT_HANDLE: {"did": did, "handle": ctx.new_handle()},
    }
    if ctx.settings.mailbox:
        forms[endpoints.SEND_EMAIL] = {"recipientDid": did, "senderDid": did, "content": "A test"}
    replies = {nsid: await ctx.admin.query(nsid, {"did": did}) for nsid in queries}
    return replies | {nsid: await ctx.admin.procedure(nsid, form) for nsid, form in forms.items()}


@change_check(
    "changes.deletion.by-admin",
    rationale="A DID outlives its account, so what deletion leaves behind can come back to life.",
    expectations=[
        should("gone", "An account that an administrator deleted is not active.", cites=_DELETE),
        should(
            "announced", "An #account event announces an administrator's deletion.", cites="ACCT-13"
        ),
        should(
            "unknown",
            "An administrator's call about a deleted account gets a 4xx.",
            cites=["XRPC-15", _DELETE],
        ),
        RETURNS,
        divergence(
            "starts-anew",
            "The DID's new account has none of the old one's records, sessions or mailed tokens.",
            cites=RETURNS.cites,
        ),
    ],
    requires=Needs(options=["admin_password"], endpoints=[endpoints.ADMIN_DELETE_ACCOUNT]),
)
async def by_admin(ctx: Context) -> None:
    """An administrator's deletion leaves nothing of the account."""
    await ctx.use(bystander)
    identity, alice = await create_recoverable(ctx.account_factory)
    did, feed, mailed = alice.did, None, None
    if (renewed := await refresh(ctx, alice.refresh_token)).ok:
        alice.adopt(renewed)
    with ctx.attempt("announced"):
        following = (await ctx.use(stream)).follow(did)
        # Deletion may purge events that are still on their way, which would look like a gap.
        await following.drain(alice)
        feed = following
    if feed is None:
        # The sentinel was the record that deletion has to remove.
        await alice.write()
    with ctx.attempt():
        mailed = await password_reset_token(ctx, alice)

    async def delete() -> Exchange:
        return await ctx.admin.procedure(endpoints.ADMIN_DELETE_ACCOUNT, {"did": did})

    deleted = (await delete()).require()
    with ctx.attempt("gone"):
        await ctx.need_served(status := await repo_status(ctx, did))
        ctx.expect("gone", status.get("active"), differs_from=True)
    if feed:
        event = await feed.wait(lambda each: each.payload.get("active") is False)
        wanted = "#account with active false"
        ctx.judge("announced", bool(event), expected=wanted, actual="none", on=deleted)
    for nsid, reply in (await _calls_about(ctx, did)).items():
        if not await ctx.looks_unserved(reply):
            ctx.expect_refused("unknown", reply, control=deleted, note=nsid)

    with ctx.attempt("returns", "starts-anew"):
        ctx.defer(delete)
        reply, returned = await move_in_again(ctx, identity)
        if not ctx.expect_ok("returns", reply) or returned is None:
            return
        if renewed.ok:
            stale = await refresh(ctx, alice.refresh_token)
            ctx.expect_refused("starts-anew", stale, control=renewed, note="a refresh token")
        status = await returned.xrpc.query(endpoints.CHECK_ACCOUNT_STATUS)
        if status.ok:
            ctx.expect("starts-anew", status.get("indexedRecords"), equals=0, note="the records")
        if mailed:
            stale = await change_password(ctx, returned, mailed)
            ctx.expect_refused(
                "starts-anew", stale, control=reply, note="a token for a password reset"
            )
