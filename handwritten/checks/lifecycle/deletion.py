"""Deleting an account, by its owner where the run can read mail and otherwise as admin."""

import asyncio

from atcontract.client.account import create_session
from atcontract.client.endpoints import ADMIN_DELETE_ACCOUNT, DELETE_ACCOUNT, REFRESH_SESSION
from atcontract.client.forms import OPAQUE
from atcontract.handwritten.checks.lifecycle._surfaces import DELETED, HIDDEN, expect_hidden, stock
from atcontract.handwritten.checks.lifecycle._watch import Watch
from atcontract.handwritten.kit.blobs import download
from atcontract.handwritten.kit.lifecycle import bystander, lexicon
from atcontract.handwritten.kit.mailed_tokens import WRONG_TOKEN, deletion_token
from atcontract.runner.dsl import Account, Context, Exchange, Needs, Skip, check, must, should

_DELETE = lexicon("server.deleteAccount")


async def _delete_as_owner(ctx: Context, alice: Account, bob: Account) -> None:
    token, foreign = await asyncio.gather(deletion_token(ctx, alice), deletion_token(ctx, bob))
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


@check(
    "account.deletion.complete",
    tier=1,
    mode="lifecycle",
    authority="spec",
    rationale="Deletion cannot be undone: it must take only the owner's word, and leave nothing.",
    expectations=[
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
    if not (ctx.settings.mailbox or ctx.settings.admin_password):
        raise Skip("needs --mailbox or ATCONTRACT_ADMIN_PASSWORD")
    bob, watch = await ctx.use(bystander), await Watch.begin(ctx)
    alice = await ctx.account("alice")
    watch.follow(alice.did)
    stocked, login = await asyncio.gather(
        stock(ctx, alice), create_session(ctx.xrpc, alice.did, alice.password)
    )
    copy = (await bob.upload(stocked.text.encode(), OPAQUE)).get("blob", "ref", "$link")
    await bob.write({"file": stocked.record.value.get("file")} if copy else None)
    was_served = isinstance(copy, str) and (await download(ctx, bob.did, copy)).ok
    with ctx.attempt():
        # Deletion may purge events that are still on their way, which would look like a gap.
        await watch.feed.commit(stocked.record.commit)

    if ctx.settings.mailbox:
        await _delete_as_owner(ctx, alice, bob)
    else:
        for id in ("deleted", "guarded"):
            ctx.unevaluated(id, "needs --mailbox; the account was deleted as admin instead")
        (await ctx.admin.procedure(ADMIN_DELETE_ACCOUNT, {"did": alice.did})).require()

    async def locked_out() -> None:
        collection = stocked.record.collection
        write = await alice.repo(
            "createRecord", collection=collection, record={"$type": collection}
        )
        ctx.expect_refused("locked-out", write, control=stocked.record.reply)
        renewal = await ctx.xrpc.bearer(alice.refresh_token or "").procedure(REFRESH_SESSION)
        ctx.expect_refused("locked-out", renewal, control=login)
        again = await create_session(ctx.xrpc, alice.did, alice.password)
        ctx.expect_refused("locked-out", again, control=login)

    await ctx.gather(expect_hidden(ctx, stocked, DELETED, watch), locked_out())
    if was_served:
        ctx.expect_ok("others-kept", await download(ctx, bob.did, copy))
