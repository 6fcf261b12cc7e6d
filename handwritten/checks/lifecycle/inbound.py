"""Moving in, step by step, on one server: the run plays the former host with a DID of its own."""

from atcontract.client import endpoints
from atcontract.client.account import create_session
from atcontract.client.forms import OPAQUE
from atcontract.client.listing import follow_cursors
from atcontract.handwritten.kit.accounts import bystander, repo_status
from atcontract.handwritten.kit.migration import (
    create_for,
    create_for_did,
    finish_migration,
    import_repo,
    service_did,
    start_migration,
)
from atcontract.handwritten.kit.plc import Identity, new_identity
from atcontract.handwritten.kit.preferences import (
    get_preferences,
    label_preference,
    put_preferences,
)
from atcontract.handwritten.kit.reading import get_record
from atcontract.handwritten.kit.repo_content import RepoContent
from atcontract.handwritten.kit.sessions import claims_of, unique_text
from atcontract.protocol.data_model import blob_references
from atcontract.runner.dsl import BrokenPrerequisite, Context, Exchange, divergence, should

from . import lifecycle_check
from ._events import AccountEvents, describe
from ._shared import NEEDS_IMPORT, lexicon, sign_up

_STATUS = lexicon("server.checkAccountStatus")


@lifecycle_check(
    "migration.inbound.creation",
    tier=3,
    rationale="Whoever can claim a DID without proof locks its owner out of that server.",
    expectations=[
        should(
            "proof-needed",
            "Signup for an existing DID is refused with no token, or with another DID's.",
            cites="ACCT-15",
        ),
        should(
            "proof-accepted",
            "Signup for an existing DID takes a token signed by that DID's key.",
            cites="ACCT-15",
        ),
        should("same-did", "A migrating account has the DID that was asked for.", cites="ACCT-16"),
        should("deactivated", "A migrating account starts out inactive.", cites="ACCT-16"),
        should(
            "signs-in",
            "The owner of a migrating account can sign in before its activation.",
            cites="ACCT-16",
        ),
        should(
            "quiet",
            "Before its activation, no event calls a migrating account active or holds its commit.",
            cites="ACCT-19",
        ),
        should(
            "once",
            "A refused second signup for a DID leaves its account as it was.",
            cites="ACCT-27",
        ),
        should(
            "retry",
            "A refused signup for a DID does not stand in the way of a valid one.",
            cites=["XRPC-15", "ACCT-15"],
        ),
        divergence(
            "names-held",
            "Signup with an inactive account's handle or email address makes no account.",
            cites="reference:inactive-names",
        ),
    ],
    requires=NEEDS_IMPORT,
)
async def creation(ctx: Context) -> None:
    """An account for an existing DID takes proof of control, and starts out deactivated."""
    bob, watch = await ctx.use(bystander), await AccountEvents.begin(ctx)
    target = ctx.account_factory
    owner, stranger = await new_identity(ctx), await new_identity(ctx)
    watch.follow(owner.did)
    foreign = stranger.service_token(service_did(target), endpoints.CREATE_ACCOUNT)
    refusals = {}
    for case, token in {"no token": None, "another DID's token": foreign}.items():
        refusals[case], taken = await create_for_did(target, owner.did, token)
        if taken:
            ctx.expect_refused("proof-needed", refusals[case], control=None, note=case)
            raise BrokenPrerequisite("needs the DID to be unclaimed")
    reply, account = await create_for(ctx, owner)
    ctx.expect_ok("proof-accepted", reply)
    for case, refusal in refusals.items():
        ctx.expect_refused("proof-needed", refusal, control=reply, note=case)
    if account is None or not ctx.expect("same-did", account.did, equals=owner.did):
        raise BrokenPrerequisite("needs an account for the existing DID")

    status = await repo_status(ctx, account.did)
    if status.ok:
        ctx.expect("deactivated", status.get("active"), equals=False)
    ctx.expect_ok("signs-in", await create_session(ctx.xrpc, account.handle, account.password))
    with ctx.attempt("quiet"):
        # An #identity, or an #account that calls it inactive, misleads nobody.
        early = [
            event
            for event in await watch.feed.drain(bob)
            if event.type in ("#commit", "#sync") or event.payload.get("active") is True
        ]
        ctx.judge("quiet", not early, expected="no event", actual=describe(early), on=reply)

    proof = reply.request.headers["Authorization"].removeprefix("Bearer ")

    async def move(identity: Identity, **changes: str | None) -> Exchange:
        """With a token for the audience that the server has taken."""
        token = identity.service_token(claims_of(proof)["aud"], endpoints.CREATE_ACCOUNT)
        return await sign_up(ctx, token, did=identity.did, **changes)

    with ctx.attempt("names-held"):
        copy = await sign_up(ctx, email=account.email)
        ctx.expect("names-held", copy.ok, equals=False, on=copy, note="whether its email is free")
    with ctx.attempt("names-held", "retry"):
        # A server may notice this only after it has begun to store the account.
        copy = await move(stranger, handle=account.handle)
        note = "whether its handle is free"
        if ctx.expect("names-held", copy.ok, equals=False, on=copy, note=note):
            retried, _ = await create_for(ctx, stranger)
            ctx.expect_ok("retry", retried, note="after one with a taken handle")
    # Migration tools send this when they are started again. Some servers take it as resuming.
    before = await account.xrpc.query(endpoints.CHECK_ACCOUNT_STATUS)
    again = await move(owner, handle=account.handle, email=account.email, password=account.password)
    if not again.ok:
        ctx.expect_refused("once", again, control=reply)
        after = await account.xrpc.query(endpoints.CHECK_ACCOUNT_STATUS)
        ctx.expect("once", after.get(), equals=before.get(), note="checkAccountStatus")
    ctx.unevaluated("once", "the server lets the DID's holder start the move again")


@lifecycle_check(
    "migration.inbound.content",
    rationale="Migration tools go by these answers when they decide that nothing is left behind.",
    expectations=[
        should("imported", "A migrating account's export can be imported.", cites="ACCT-17"),
        should("missing-listed", "listMissingBlobs gives just what is to upload.", cites="ACCT-18"),
        should(
            "uploads",
            "A migrating account can upload blobs before its activation.",
            cites="ACCT-18",
        ),
        should("progress", "checkAccountStatus follows each step of a migration.", cites=_STATUS),
        should(
            "records-kept", "Every record is served after an inbound migration.", cites="ACCT-17"
        ),
        should(
            "blobs-kept",
            "Every blob is served after an inbound migration.",
            cites=["ACCT-18", "BLOB-08"],
        ),
        should(
            "late-blob",
            "A missing blob that is uploaded after a migration is served.",
            cites="ACCT-21",
        ),
        should("preferences-kept", "Preferences set before activation are kept.", cites="ACCT-22"),
    ],
    requires=NEEDS_IMPORT,
)
async def content_kept(ctx: Context) -> None:
    """Records, blobs and preferences all arrive."""
    identity, account = await start_migration(ctx)
    content = RepoContent.of_notes(ctx.collection()).add_files()
    reply = await import_repo(account, content.export(identity))
    ctx.expect_ok("imported", reply)
    reply.require()
    counts = {"indexedRecords": len(content.records), "expectedBlobs": len(content.blobs)}

    async def page_of_missing(cursor: str | None) -> Exchange:
        params = {"limit": 2, "cursor": cursor}
        page = await account.xrpc.query(endpoints.LIST_MISSING_BLOBS, params)
        await ctx.need_served(page)
        ctx.expect_ok("missing-listed", page)
        return page

    async def missing(*cids: str) -> None:
        listing = await follow_cursors(page_of_missing, "blobs", max_pages=10)
        entries = [entry for entry in listing.items if isinstance(entry, dict)]
        # A blob in two records may be listed for each.
        ctx.expect("missing-listed", {str(each.get("cid")) for each in entries}, equals=set(cids))
        for entry in (entry for entry in entries if entry.get("cid") in cids):
            users = [
                f"at://{account.did}/{content.collection}/{rkey}"
                for rkey, value in content.records.items()
                if entry["cid"] in map(str, blob_references(value))
            ]
            ctx.expect("missing-listed", entry.get("recordUri"), one_of=users)

    async def progress(**wanted: object) -> None:
        await ctx.need_served(status := await account.xrpc.query(endpoints.CHECK_ACCOUNT_STATUS))
        if ctx.expect_ok("progress", status):
            for name, value in wanted.items():
                ctx.expect("progress", status.get(name), equals=value, note=name)
            for name in ("repoBlocks", "privateStateValues"):
                ctx.expect("progress", status.get(name), at_least=0, note=name)

    await ctx.gather(
        missing(*content.blobs),
        progress(**counts, importedBlobs=0, activated=False, validDid=False),
    )
    late = max(content.blobs)
    late_data = content.blobs.pop(late)
    uploads = [await account.upload(data, OPAQUE) for data in content.blobs.values()]
    if uploaded := all(upload.ok for upload in uploads):
        await ctx.gather(missing(late), progress(**counts, importedBlobs=len(content.blobs)))
    preference = label_preference(unique_text())
    early = (
        await put_preferences(account, [preference]),
        await account.xrpc.query(endpoints.GET_PREFERENCES),
    )

    await finish_migration(ctx, identity, account)
    with ctx.attempt("progress"):
        await progress(activated=True, validDid=True)
    with ctx.attempt("records-kept"):
        # Two full pages and a short one, as an import can give all its records one sort key.
        ctx.expect("records-kept", await content.records_lost(account, page=9), equals=None)
    with ctx.attempt("preferences-kept"):
        # This skips a server that keeps no preferences, whatever the account's status.
        stored = await get_preferences(account)
        if all(ctx.expect_ok("preferences-kept", each, note="before activation") for each in early):
            ctx.expect("preferences-kept", stored, contains=preference)
    if uploaded:
        ctx.expect("blobs-kept", await content.blobs_lost(ctx, account), equals=None)
    # A refusal is down to the account's state only if an upload works now.
    (await account.upload(late_data, OPAQUE)).require()
    for upload in uploads:
        ctx.expect_ok("uploads", upload)
    content.blobs = {late: late_data}
    ctx.expect("late-blob", await content.blobs_lost(ctx, account), equals=None)


@lifecycle_check(
    "migration.inbound.legacy-blob",
    rationale="Accounts from the network's first months still hold such records.",
    expectations=[
        should(
            "imported",
            "A repository with a legacy blob reference can be imported.",
            cites="DATA-10",
        ),
        should(
            "unchanged",
            "An imported record with a legacy blob reference is served as it was written.",
            cites="DATA-10",
        ),
    ],
    requires=NEEDS_IMPORT,
)
async def legacy_blob(ctx: Context) -> None:
    """A record with a legacy blob reference can move in."""
    identity, account = await start_migration(ctx)
    # The legacy form can be told only in a known lexicon.
    content = RepoContent("app.bsky.actor.profile")
    content.add("self", avatar={"cid": str(content.new_blob()["ref"]), "mimeType": "image/png"})
    reply = await import_repo(account, content.export(identity))
    if not reply.ok:
        content.add("self")
        (await import_repo(account, content.export(identity))).require()
    if ctx.expect_ok("imported", reply):
        await finish_migration(ctx, identity, account)
        read = await get_record(ctx.xrpc, account.did, f"{content.collection}/self")
        if ctx.expect_ok("unchanged", read):
            ctx.expect("unchanged", read.get("value"), equals=content.records["self"])
        ctx.expect("unchanged", await content.records_lost(account), equals=None)
