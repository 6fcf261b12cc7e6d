"""importRepo, on one server: the run plays the former host with a DID of its own."""

from atcontract.client.endpoints import CHECK_ACCOUNT_STATUS, GET_BLOCKS, IMPORT_REPO
from atcontract.handwritten.kit.accounts import bystander
from atcontract.handwritten.kit.migration import finish_migration, import_repo, start_migration
from atcontract.handwritten.kit.reading import fetch_export, get_record
from atcontract.handwritten.kit.repo_content import RepoContent
from atcontract.protocol import cbor
from atcontract.protocol.car import read_car, write_car
from atcontract.protocol.cid import Cid
from atcontract.protocol.repo import verify_repo
from atcontract.runner.dsl import Account, Context, Exchange, Needs, Skip, divergence, must, should

from . import lifecycle_check
from ._events import AccountEvents, describe
from ._shared import NEEDS_IMPORT, unfinished_migration


@lifecycle_check(
    "migration.import.layout",
    rationale="Each server lays its export out differently, and people move from all of them.",
    expectations=[
        must("any-order", "importRepo takes a CAR's blocks in any order.", cites="REPO-24"),
        should(
            "surplus",
            "importRepo takes a CAR with repeated and unreferenced blocks.",
            cites="REPO-25",
        ),
        should(
            "surplus-dropped",
            "An imported block that nothing refers to is not served.",
            cites="REPO-25",
        ),
    ],
    requires=NEEDS_IMPORT,
)
async def layout(ctx: Context) -> None:
    """An import does not depend on how the CAR is laid out."""
    stray = cbor.encode({"$type": ctx.collection(), "text": "in no repository"})
    stray_cid = Cid.for_cbor(stray)

    async def import_laid_out(*ids: str) -> tuple[Account, Exchange, str | None]:
        """A new account, the answer to its import, and which records it then lacks."""
        identity, account = await start_migration(ctx)
        content = RepoContent.of_notes(ctx.collection())
        car = read_car(plain := content.export(identity))
        blocks = list(car.blocks.items())
        if "any-order" in ids:
            # Records before nodes, children before parents, and the commit last.
            blocks.reverse()
        if "surplus" in ids:
            blocks = [*blocks, (stray_cid, stray), *blocks]
        reply = await import_repo(account, write_car(car.roots, blocks))
        if not reply.ok:
            # It is the layout's fault only if the usual one is taken.
            (await import_repo(account, plain)).require()
            return account, reply, None
        await finish_migration(ctx, identity, account)
        return account, reply, await content.records_lost(account)

    # One account tries both. Only if that goes wrong does each get its own, to tell which is why.
    both = account, reply, lost = await import_laid_out("any-order", "surplus")
    is_sound = reply.ok and not lost
    for id in ("any-order", "surplus"):
        account, reply, lost = both if is_sound else await import_laid_out(id)
        if ctx.expect_ok(id, reply):
            ctx.expect(id, lost, equals=None)
    if reply.ok:
        asked = await ctx.xrpc.query(GET_BLOCKS, {"did": account.did, "cids": [str(stray_cid)]})
        for each in (asked, await fetch_export(ctx.xrpc, account.did)):
            ctx.expect("surplus-dropped", each.body.count(stray), equals=0, on=each)


def _damaged(export: bytes) -> dict[str, bytes]:
    repo = verify_repo(export)
    root, blocks = repo.commit.cid, dict(repo.blocks)
    record = max(repo.tree.records.items())[1]
    node = next(cid for cid in repo.tree.nodes if cid != repo.commit.data)

    def without(lost: Cid) -> bytes:
        return write_car([root], {cid: block for cid, block in blocks.items() if cid != lost})

    return {
        "a tree node is missing": without(node),
        "a record is missing": without(record),
        "the header names no root": write_car([], blocks),
        "the file stops inside a block": export[:-5],
        "a record does not match its CID": write_car(
            [root], {**blocks, record: blocks[record][:-1] + b"\x00"}
        ),
    }


@lifecycle_check(
    "migration.import.damaged",
    rationale="Someone whose broken download is accepted leaves the old host, and loses records.",
    expectations=[
        should("refused", "importRepo refuses an incomplete or corrupt CAR.", cites="REPO-31"),
        should(
            "retry-whole",
            "A good import after a refused one gives the whole repository.",
            cites="ACCT-17",
        ),
    ],
    requires=NEEDS_IMPORT,
)
async def damaged(ctx: Context) -> None:
    """A damaged export is refused, and does not spoil the next attempt."""
    identity, account = await start_migration(ctx)
    content = RepoContent.of_notes(ctx.collection())
    export = content.export(identity)
    refusals = {}
    for damage, car in _damaged(export).items():
        refusals[damage] = await import_repo(account, car)
        if refusals[damage].ok:
            # The blocks that it kept could fill the gap in the next damaged file.
            break
    control = await import_repo(account, export)
    for damage, refusal in refusals.items():
        ctx.expect_refused("refused", refusal, control=control, note=damage)
    control.require()
    await finish_migration(ctx, identity, account)
    ctx.expect("retry-whole", await content.records_lost(account), equals=None)


@lifecycle_check(
    "migration.import.repeated",
    rationale="Migration tools import again after a failure, and the account has changed by then.",
    expectations=[
        should("same-again", "The same export can be imported twice.", cites="ACCT-17"),
        should(
            "caught-up",
            "Importing a later export brings in what was created, changed and deleted since.",
            cites="ACCT-17",
        ),
        divergence(
            "former-key",
            "An active account takes an export that its former key signed.",
            cites="reference:import-former-key",
        ),
    ],
    requires=NEEDS_IMPORT,
)
async def repeated(ctx: Context) -> None:
    """Importing again does no harm, and catches up."""
    identity, account = await start_migration(ctx)
    content = RepoContent.of_notes(ctx.collection())
    export = content.export(identity)
    (await import_repo(account, export)).require()
    again = await import_repo(account, export)
    ctx.expect_ok("same-again", again)
    again.require()
    del content.records["note00"], content.records["note07"]
    content.add("note08", changed=True)
    content.add("later", number=1)
    if not ctx.expect_ok(
        "caught-up", await import_repo(account, export := content.export(identity))
    ):
        return
    await finish_migration(ctx, identity, account)
    ctx.expect("caught-up", await content.records_lost(account), equals=None)

    # This is how someone restores a backup from before the move.
    if not (restored := await import_repo(account, export)).ok:
        # It is down to the key only if the server takes an export under the present one.
        await account.write()
        own = (await fetch_export(ctx.xrpc, account.did)).require()
        (await import_repo(account, own.body)).require()
    ctx.expect_ok("former-key", restored)


@lifecycle_check(
    "migration.import.while-active",
    tier=2,
    rationale="Unless a restore is announced, the network keeps records that the account has lost.",
    expectations=[
        must(
            "announced",
            "A #sync or #commit announces an import into an active account.",
            cites="SYNC-33",
        )
    ],
    requires=Needs(accounts=["alice"], kind="fresh", endpoints=[IMPORT_REPO]),
)
async def while_active(ctx: Context) -> None:
    """Restoring a backup over an active repository is announced."""
    bob, alice = await ctx.use(bystander), await ctx.account("alice")
    watch = await AccountEvents.begin(ctx, alice.did)
    await alice.write()
    backup = (await fetch_export(ctx.xrpc, alice.did)).require()
    lost = await alice.write()
    await watch.feed.drain(bob)
    reply = await import_repo(alice, backup.body)
    if not reply.ok or (await alice.head())[0] == lost.commit:
        raise Skip(f"the server imports nothing into an active account ({reply.summary})")
    events = await watch.feed.drain(bob)
    announced = any(event.type in ("#sync", "#commit") for event in events)
    ctx.judge("announced", announced, expected="#sync", actual=describe(events), on=reply)


@lifecycle_check(
    "migration.import.foreign",
    rationale="Someone who picks the wrong file must not end up with a stranger's commit.",
    expectations=[
        should(
            "not-adopted",
            "Another account's commit does not become the account's own.",
            cites="REPO-02",
        ),
        must(
            "source-kept",
            "Importing another account's export leaves that account as it was.",
            cites="REPO-37",
        ),
    ],
    requires=NEEDS_IMPORT,
)
async def foreign(ctx: Context) -> None:
    """The export of another account is refused, or signed anew."""
    bob, (identity, account) = await ctx.use(bystander), await ctx.use(unfinished_migration)
    export = (await fetch_export(ctx.xrpc, bob.did)).require().body
    later = await bob.write(collection=ctx.collection())
    reply = await import_repo(account, export)
    ctx.expect_ok("source-kept", await get_record(ctx.xrpc, bob.did, later.path))
    if not reply.ok:
        own = RepoContent.of_notes(ctx.collection()).export(identity)
        ctx.expect_refused("not-adopted", reply, control=await import_repo(account, own))
        return
    # The account is never activated, so that the network does not see such a commit.
    head = (await account.xrpc.query(CHECK_ACCOUNT_STATUS)).need(str, "repoCommit")
    ctx.expect("not-adopted", head, differs_from=str(read_car(export).roots[0]), on=reply)
