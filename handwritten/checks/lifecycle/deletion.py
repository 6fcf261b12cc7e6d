"""Deleting an account, by its owner where the run can read mail and otherwise as admin."""

import asyncio

from atcontract.client.account import create_session
from atcontract.client.endpoints import ADMIN_DELETE_ACCOUNT, DELETE_ACCOUNT
from atcontract.client.forms import OPAQUE
from atcontract.handwritten.kit.accounts import bystander, need_mailbox_or_admin, try_write
from atcontract.handwritten.kit.blobs import download
from atcontract.handwritten.kit.mailed_tokens import WRONG_TOKEN, deletion_token
from atcontract.handwritten.kit.sessions import refresh
from atcontract.runner.dsl import Account, Context, Exchange, Needs, must, should

from . import lifecycle_check
from ._events import AccountEvents
from ._shared import expect_mail, lexicon, mailed
from ._visibility import DELETED, HIDDEN, expect_hidden, publish_sample

_DELETE = lexicon("server.deleteAccount")


async def _delete_as_owner(ctx: Context, alice: Account, bob: Account) -> None:
    token, foreign = (
        await expect_mail(ctx, deletion_token(ctx, alice)),
        await deletion_token(ctx, bob),
    )
    form = {"did": alice.did, "password": alice.password, "token": token}
    flaws = {
        "a made-up token": {"token": WRONG_TOKEN},
        "another account's token": {"token": foreign},
        "a wrong password": {"password": f"not-{alice.password}"},
    }
    refusals: dict[str, Exchange] = {}
    for flaw, change in flaws.items():
        reply = await alice.xrpc.procedure(DELETE_ACCOUNT, {**form, **change})
        if reply.ok:
            ctx.expect_refused("guarded", reply, control=None, note=flaw)
            return
        refusals[flaw] = reply
    # A server may spend the token on the attempt with the wrong password.
    reply = await alice.xrpc.procedure(DELETE_ACCOUNT, form)
    if not reply.ok:
        form["token"] = await deletion_token(ctx, alice)
        reply = await alice.xrpc.procedure(DELETE_ACCOUNT, form)
    ctx.expect_ok("deleted", reply)
    for flaw, refusal in refusals.items():
        ctx.expect_refused("guarded", refusal, control=reply, note=flaw)
    reply.require()


@lifecycle_check(
    "account.deletion.complete",
    rationale="Deletion cannot be undone: it must take only the owner's word, and leave nothing.",
    expectations=[
        mailed("server.requestAccountDelete"),
        should("deleted", "The right token and password delete the account.", cites=_DELETE),
        must("guarded", "A wrong token or password deletes no account.", cites=_DELETE),
        *HIDDEN,
        should(
            "locked-out",
            "A deleted account's password and tokens stop working.",
            cites=[_DELETE, "ACCT-14"],
        ),
        must(
            "others-kept",
            "Deleting an account keeps another account's copy of its blob.",
            cites="BLOB-08",
        ),
    ],
    requires=Needs(accounts=["alice"], kind="fresh"),
)
async def deletion(ctx: Context) -> None:
    """A deleted account is gone from every surface."""
    need_mailbox_or_admin(ctx)
    bob, watch = await ctx.use(bystander), await AccountEvents.begin(ctx)
    alice = await ctx.account("alice")
    watch.follow(alice.did)
    sample, login = await asyncio.gather(
        publish_sample(ctx, alice), create_session(ctx.xrpc, alice.handle, alice.password)
    )
    copy = (await bob.upload(sample.text.encode(), OPAQUE)).get("blob", "ref", "$link")
    await bob.write({"file": sample.record.value.get("file")} if copy else None)
    was_served = isinstance(copy, str) and (await download(ctx, bob.did, copy)).ok
    with ctx.attempt():
        # Deletion may purge events that are still on their way, which would look like a gap.
        await watch.feed.commit(sample.record.commit)

    if ctx.settings.mailbox:
        await _delete_as_owner(ctx, alice, bob)
    else:
        for id in ("mailed", "deleted", "guarded"):
            ctx.unevaluated(id, "needs --mailbox; the account was deleted as admin instead")
        (await ctx.admin.procedure(ADMIN_DELETE_ACCOUNT, {"did": alice.did})).require()

    async def locked_out() -> None:
        write = await try_write(alice, sample.record.collection)
        ctx.expect_refused("locked-out", write, control=sample.record.reply)
        renewal = await refresh(ctx, alice.refresh_token)
        ctx.expect_refused("locked-out", renewal, control=login)
        again = await create_session(ctx.xrpc, alice.handle, alice.password)
        ctx.expect_refused("locked-out", again, control=login)

    await ctx.gather(expect_hidden(ctx, sample, DELETED, watch), locked_out())
    if was_served:
        ctx.expect_ok("others-kept", await download(ctx, bob.did, copy))
