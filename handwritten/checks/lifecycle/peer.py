"""Whole migrations between the target and a second server, made as a migration tool makes them."""

from typing import Any, NamedTuple

from atcontract.client.endpoints import CREATE_ACCOUNT, IMPORT_REPO, LIST_BLOBS, SIGN_PLC_OPERATION
from atcontract.client.forms import OPAQUE
from atcontract.client.listing import read_listing
from atcontract.handwritten.kit.accounts import activate, bystander, deactivate
from atcontract.handwritten.kit.blobs import download
from atcontract.handwritten.kit.keys import signing_key
from atcontract.handwritten.kit.mailed_tokens import plc_token
from atcontract.handwritten.kit.migration import (
    create_recoverable,
    host_signed_operation,
    import_repo,
    other_server,
    own_signed_operation,
    prove_and_create,
    recommended_credentials,
    submit_operation,
)
from atcontract.handwritten.kit.plc import latest_operation
from atcontract.handwritten.kit.preferences import (
    get_preferences,
    label_preference,
    put_preferences,
)
from atcontract.handwritten.kit.reading import fetch_export, read_export
from atcontract.handwritten.kit.sessions import service_token, unique_text
from atcontract.runner.dsl import (
    Account,
    AccountFactory,
    Context,
    Exchange,
    Needs,
    NeedsOption,
    should,
)

from . import lifecycle_check
from ._content import RepoContent, expect_blobs, expect_preferences, expect_records
from ._events import AccountEvents, is_active
from ._shared import FIRST_WRITE

# More than a run stores, so that only a listing gone wrong is cut short.
_MAX_BLOBS = 10
# What the PLC directory allows.
_MAX_ROTATION_KEYS = 5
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
    if not reply.ok:
        at = "the target" if reply.request.origin == ctx.origin else "the second server"
        ctx.expect_ok("steps", reply, note=f"at {at}")
    return reply.require()


async def _copy_blobs(ctx: Context, former: Account, arrived: Account) -> None:
    did = {"did": former.did}
    listing = await read_listing(former.server, LIST_BLOBS, did, "cids", max_pages=3)
    for cid in listing.items[:_MAX_BLOBS]:
        blob = _step(ctx, await download(ctx, former.did, str(cid), former.server.origin))
        _step(ctx, await arrived.upload(blob.body, blob.media_type or OPAQUE))


async def _signed_by_former_host(ctx: Context, former: Account, arrived: Account) -> dict[str, Any]:
    """A host that will not sign away its rotation keys breaks a step. The move then keeps them."""
    wanted = await recommended_credentials(arrived)
    form = {**wanted, "token": await plc_token(ctx, former)}
    signed = await former.xrpc.procedure(SIGN_PLC_OPERATION, form)
    if signed.ok:
        return signed.need(dict, "operation")
    ctx.expect_ok("steps", signed, note="at the target")
    new, old = wanted.get("rotationKeys"), (await latest_operation(ctx, former.did))["rotationKeys"]
    both = [*(new if isinstance(new, list) else ()), *old][:_MAX_ROTATION_KEYS]
    return await host_signed_operation(ctx, former, {**wanted, "rotationKeys": both})


class _Move(NamedTuple):
    """An account as it was and as it is, and what it took along."""

    former: Account
    arrived: Account
    content: RepoContent
    preference: dict[str, Any]
    # The answer to putPreferences at the new host. None where it was not sent.
    copied: Exchange | None


async def _migrate(ctx: Context, source: AccountFactory, destination: AccountFactory) -> _Move:
    """Move a new account with records, blobs and preferences. A refused step breaks `steps`."""
    identity, former = await create_recoverable(source)
    # Two servers on different directories cannot know each other's accounts.
    rotation_keys = (await latest_operation(ctx, former.did))["rotationKeys"]
    content = RepoContent.of_notes(ctx.collection()).add_files()
    await content.store(former)

    async def mint(audience: str) -> str:
        await ctx.need_served(minted := await service_token(former, audience, CREATE_ACCOUNT))
        return _step(ctx, minted).need(str, "token")

    reply, arrived = await prove_and_create(destination, former.did, mint)
    _step(ctx, reply)
    assert arrived is not None
    export = _step(ctx, await fetch_export(former.server, former.did))
    _step(ctx, await import_repo(arrived, export.body))
    await _copy_blobs(ctx, former, arrived)
    preference, copied = label_preference(unique_text()), None
    with ctx.attempt("preferences-kept"):
        (await put_preferences(former, [preference])).require()
        copied = await put_preferences(arrived, await get_preferences(former))

    # Only the target is known to mail to the run.
    if ctx.settings.mailbox and former.server.origin == ctx.origin:
        operation = await _signed_by_former_host(ctx, former, arrived)
    elif identity.key.public_key.did_key in rotation_keys:
        operation = await own_signed_operation(ctx, identity, arrived)
    else:
        origin = former.server.origin
        raise NeedsOption(f"needs {origin} to honour recoveryKey, or --mailbox to move out")
    _step(ctx, await submit_operation(arrived, operation))
    _step(ctx, await activate(arrived))
    return _Move(former, arrived, content, preference, copied)


@lifecycle_check(
    "migration.peer.inbound",
    rationale="A server's first users mostly come from another one.",
    expectations=[*_BOTH_WAYS, *FIRST_WRITE],
    requires=Needs(options=["other"], endpoints=[IMPORT_REPO]),
)
async def inbound(ctx: Context) -> None:
    """An account moves in from the second server."""
    await ctx.use(bystander)
    other, target = await ctx.use(other_server), ctx.account_factory
    former, arrived, content, preference, copied = await _migrate(ctx, other, target)
    ctx.holds("steps")
    if copied:
        await expect_preferences(ctx, arrived, preference, copied)
    await ctx.gather(
        expect_records(ctx, "records-kept", arrived, content),
        expect_blobs(ctx, "blobs-kept", arrived, content),
    )
    _, former_rev = await former.head()
    (await deactivate(former)).require()
    ctx.expect("rev-rises", (await arrived.write()).rev, above=former_rev)
    key = await signing_key(ctx, arrived.did)
    with ctx.verifying("new-key-signs"):
        await read_export(ctx.xrpc, arrived.did, key=key)


@lifecycle_check(
    "migration.peer.outbound",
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
    watch = await AccountEvents.begin(ctx)
    other, target = await ctx.use(other_server), ctx.account_factory
    former, arrived, content, preference, copied = await _migrate(ctx, target, other)
    ctx.holds("steps")
    if copied:
        await expect_preferences(ctx, arrived, preference, copied)
    await ctx.gather(
        expect_records(ctx, "records-kept", arrived, content),
        expect_blobs(ctx, "blobs-kept", arrived, content),
    )
    watch.follow(former.did)
    _step(ctx, await deactivate(former))
    await watch.expect("left-announced", "#account with active false", is_active(False))
