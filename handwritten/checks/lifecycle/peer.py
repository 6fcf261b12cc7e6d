"""Whole migrations between the target and a second server, made as a migration tool makes them."""

from atcontract.client.endpoints import DEACTIVATE_ACCOUNT, IMPORT_REPO, LIST_BLOBS
from atcontract.client.forms import OPAQUE
from atcontract.client.listing import read_listing
from atcontract.handwritten.checks.auth.preferences import present_preferences, put_preferences
from atcontract.handwritten.checks.lifecycle._cargo import (
    Cargo,
    expect_blobs,
    expect_records,
    new_preference,
)
from atcontract.handwritten.checks.lifecycle._watch import Watch, is_active
from atcontract.handwritten.kit.blobs import download
from atcontract.handwritten.kit.keys import signing_key
from atcontract.handwritten.kit.lifecycle import bystander
from atcontract.handwritten.kit.migration import (
    activate,
    claim,
    create_recoverable,
    creation_token,
    host_signed_operation,
    import_repo,
    other_server,
    own_signed_operation,
    recommended_credentials,
    submit_operation,
)
from atcontract.handwritten.kit.reading import fetch_export, read_export
from atcontract.runner.dsl import Account, Context, Exchange, Needs, Skip, check, must, should
from atcontract.target.factory import AccountFactory

# More than a run stores, so that only a listing gone wrong is cut short.
_MAX_BLOBS = 10
_BOTH_WAYS = [
    should(
        "steps",
        "Each step of a migration between the two servers succeeds.",
        cites=["ACCT-15", "ACCT-17"],
    ),
    should("records-kept", "After a migration, every record is on the new host.", cites="ACCT-17"),
    should("blobs-kept", "After a migration, every blob is on the new host.", cites="ACCT-18"),
    should(
        "preferences-kept",
        "After a migration, the preferences are on the new host.",
        cites="ACCT-22",
    ),
]


def _step(ctx: Context, reply: Exchange) -> Exchange:
    """A refusal by the second server may come of what the target gave it, so it counts too."""
    ctx.expect_ok("steps", reply, note=f"at {reply.request.origin}")
    return reply.require()


async def _copy_blobs(ctx: Context, former: Account, arrived: Account) -> None:
    did = {"did": former.did}
    listing = await read_listing(former.server, LIST_BLOBS, did, "cids", max_pages=3)
    for cid in listing.items[:_MAX_BLOBS]:
        blob = _step(ctx, await download(ctx, former.did, str(cid), former.server.origin))
        _step(ctx, await arrived.upload(blob.body, blob.media_type or OPAQUE))


async def _migrate(
    ctx: Context, source: AccountFactory, destination: AccountFactory
) -> tuple[Account, Account]:
    """Move a new account with records, blobs and preferences. Returns it as it was and as it is."""
    from atcontract.handwritten.kit.plc import latest_operation

    identity, former = await create_recoverable(source)
    # Two servers on different directories cannot know each other's accounts.
    rotation_keys = (await latest_operation(ctx, former.did))["rotationKeys"]
    cargo = Cargo.of_notes(ctx.collection()).add_files()
    await cargo.store(former)

    reply, arrived = await claim(destination, former.did, await creation_token(former, destination))
    _step(ctx, reply)
    assert arrived is not None
    export = _step(ctx, await fetch_export(former.server, former.did))
    _step(ctx, await import_repo(arrived, export.body))
    await _copy_blobs(ctx, former, arrived)
    with ctx.attempt("preferences-kept"):
        (await put_preferences(former, [preference := new_preference()])).require()
        (await put_preferences(arrived, await present_preferences(former))).require()
        ctx.expect("preferences-kept", await present_preferences(arrived), contains=preference)

    # Only the target is known to mail to the run.
    if ctx.settings.mailbox and former.server.origin == ctx.origin:
        operation = await host_signed_operation(ctx, former, await recommended_credentials(arrived))
    elif identity.key.public_key.did_key in rotation_keys:
        operation = await own_signed_operation(ctx, identity, arrived)
    else:
        raise Skip(f"needs {former.server.origin} to honour recoveryKey, or --mailbox to move out")
    _step(ctx, await submit_operation(arrived, operation))
    _step(ctx, await activate(arrived))
    await ctx.gather(
        expect_records(ctx, "records-kept", arrived, cargo),
        expect_blobs(ctx, "blobs-kept", arrived, cargo),
    )
    return former, arrived


@check(
    "migration.peer.inbound",
    tier=1,
    mode="lifecycle",
    authority="spec",
    rationale="A server's first users mostly come from another one.",
    expectations=[
        *_BOTH_WAYS,
        must(
            "rev-rises",
            "The first write after a migration has a revision above the former host's.",
            cites="ACCT-09",
        ),
        must(
            "new-key-signs",
            "The first write after a migration verifies under the DID's new key.",
            cites=["REPO-07", "REPO-09"],
        ),
    ],
    requires=Needs(options=["other"], endpoints=[IMPORT_REPO]),
)
async def inbound(ctx: Context) -> None:
    """An account moves in from the second server."""
    await ctx.use(bystander)
    other, target = await ctx.use(other_server), ctx.account_factory
    former, arrived = await _migrate(ctx, other, target)
    _, former_rev = await former.head()
    (await former.xrpc.procedure(DEACTIVATE_ACCOUNT, {})).require()
    ctx.expect("rev-rises", (await arrived.write()).rev, above=former_rev)
    key = await signing_key(ctx, arrived.did)
    with ctx.verifying("new-key-signs"):
        await read_export(ctx.xrpc, arrived.did, key=key)


@check(
    "migration.peer.outbound",
    tier=1,
    mode="lifecycle",
    authority="spec",
    rationale="Being able to leave is the promise that the network makes to every user.",
    expectations=[
        *_BOTH_WAYS,
        should(
            "left-announced",
            "An #account event calls an account that has moved away inactive.",
            cites="ACCT-11",
        ),
    ],
    requires=Needs(options=["other"]),
)
async def outbound(ctx: Context) -> None:
    """An account moves out to the second server."""
    await ctx.use(bystander)
    watch, other = await Watch.begin(ctx), await ctx.use(other_server)
    former, _ = await _migrate(ctx, ctx.account_factory, other)
    watch.follow(former.did)
    _step(ctx, await former.xrpc.procedure(DEACTIVATE_ACCOUNT, {}))
    await watch.expect("left-announced", "#account with active false", is_active(False))
