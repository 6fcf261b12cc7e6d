"""Deleting an account, by its owner where the run can read mail and otherwise as admin."""

import asyncio
from functools import partial

from atcontract.client.account import create_session
from atcontract.client.endpoints import ADMIN_DELETE_ACCOUNT
from atcontract.client.event import Event
from atcontract.client.firehose import subscribe
from atcontract.client.forms import OPAQUE
from atcontract.handwritten.kit.accounts import (
    bystander,
    delete_account,
    need_mailbox_or_admin,
    sign_in_anew,
    try_write,
    wrong_then_right,
)
from atcontract.handwritten.kit.blobs import download
from atcontract.handwritten.kit.mailed_tokens import WRONG_TOKEN, deletion_token
from atcontract.handwritten.kit.sessions import refresh
from atcontract.runner.dsl import Context, Needs, Skip, divergence, must, should

from . import lifecycle_check
from ._events import AccountEvents
from ._inactive import DELETED, HIDDEN, stays_hidden
from ._shared import expect_mail, lexicon, mailed
from ._visibility import publish_sample

_DELETE = lexicon("server.deleteAccount")


async def _replayed(ctx: Context, events: list[Event | None]) -> list[bool]:
    """For each event, whether a subscription from just before them brings it again."""
    wanted = [event.seq for event in events if event and event.seq]
    if len(wanted) < len(events):
        raise Skip("needs each write to reach the firehose")
    seen = set()
    async with subscribe(ctx.xrpc, min(wanted) - 1) as subscription:
        async for event in subscription.events(ctx.settings.timeout):
            seen.add(event.seq)
            if (event.seq or 0) >= max(wanted):
                return [seq in seen for seq in wanted]
    raise Skip("needs the replay to reach the present")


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
        divergence(
            "history-purged",
            "The firehose no longer replays a deleted account's commits.",
            cites="reference:deletion-purges-events",
        ),
        should(
            "history-kept",
            "The firehose still replays another account's commits after a deletion.",
            cites="STREAM-19",
        ),
    ],
    requires=Needs(accounts=["alice"], kind="fresh"),
)
async def deletion(ctx: Context) -> None:
    """A deleted account is gone from every surface."""
    need_mailbox_or_admin(ctx)
    bob, alice = await ctx.use(bystander), await ctx.account("alice")
    watch, other = [await AccountEvents.begin(ctx, each.did) for each in (alice, bob)]
    sample, login = await asyncio.gather(
        publish_sample(ctx, alice), create_session(ctx.xrpc, alice.handle, alice.password)
    )
    copy = (await bob.upload(sample.text.encode(), OPAQUE)).get("blob", "ref", "$link")
    bobs = await bob.write({"file": sample.record.value.get("file")} if copy else None)
    was_served = isinstance(copy, str) and (await download(ctx, bob.did, copy)).ok
    history = None
    with ctx.attempt("history-purged", "history-kept"):
        # Deletion may purge events that are still on their way, which would look like a gap.
        hers, his = (
            await watch.feed.commit(sample.record.commit),
            await other.feed.commit(bobs.commit),
        )
        history = partial(_replayed, ctx, [hers, his])
        if await history() != [True, True]:
            history = None
            raise Skip("needs a firehose that replays both accounts' commits")

    if ctx.settings.mailbox:
        token = await expect_mail(ctx, deletion_token(ctx, alice))
        delete, foreign = partial(delete_account, alice), await deletion_token(ctx, bob)
        refusals, reply = await wrong_then_right(
            {
                "a made-up token": partial(delete, WRONG_TOKEN),
                "another account's token": partial(delete, foreign),
                "a wrong password": partial(delete, token, password=f"not-{alice.password}"),
            },
            partial(delete, token),
        )
        if not reply.ok:
            # A server may spend the token on the attempt with the wrong password.
            reply = await delete(await deletion_token(ctx, alice))
        for flaw, refusal in refusals.items():
            ctx.expect_refused("guarded", refusal, control=reply, note=flaw)
        if not ctx.has_broken("guarded"):
            ctx.expect_ok("deleted", reply)
        reply.require()
    else:
        for id in ("mailed", "deleted", "guarded"):
            ctx.unevaluated(id, "needs --mailbox; the account was deleted as admin instead")
        (await ctx.admin.procedure(ADMIN_DELETE_ACCOUNT, {"did": alice.did})).require()

    with ctx.attempt():
        await stays_hidden(ctx, sample, DELETED, watch)
    write = await try_write(alice, sample.record.collection)
    ctx.expect_refused("locked-out", write, control=sample.record.reply)
    ctx.expect_refused("locked-out", await refresh(ctx, alice.refresh_token), control=login)
    ctx.expect_refused("locked-out", await sign_in_anew(alice, alice.handle), control=login)
    if was_served:
        ctx.expect_ok("others-kept", await download(ctx, bob.did, copy))
    if history:
        hers_again, his_again = await history()
        ctx.expect("history-purged", hers_again, equals=False, note="whether it is replayed")
        ctx.expect("history-kept", his_again, equals=True, note="whether it is replayed")
