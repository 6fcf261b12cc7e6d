"""Whole migrations between the target and a second server, made as a migration tool makes them."""

from dataclasses import dataclass, field
from typing import Any

from atcontract.client.endpoints import CREATE_ACCOUNT, IMPORT_REPO, LIST_BLOBS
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
    sign_operation,
    submit_operation,
)
from atcontract.handwritten.kit.plc import latest_operation
from atcontract.handwritten.kit.preferences import (
    get_preferences,
    label_preference,
    put_preferences,
)
from atcontract.handwritten.kit.reading import fetch_export, read_export
from atcontract.handwritten.kit.repo_content import RepoContent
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
from ._events import AccountEvents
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


@dataclass
class _Move:
    """A new account's move between two servers, with records, blobs and preferences."""

    ctx: Context
    content: RepoContent
    preference: dict[str, Any] = field(default_factory=lambda: label_preference(unique_text()))
    # The answer to putPreferences at the new host. None where it was not sent.
    copied: Exchange | None = None
    # A refusal by the second server may come of what the target gave it, so it counts too.
    refused: list[Exchange] = field(default_factory=list)

    def step(self, reply: Exchange) -> Exchange:
        if not reply.ok:
            self.refused.append(reply)
        return reply.require()

    async def make(
        self, source: AccountFactory, destination: AccountFactory
    ) -> tuple[Account, Account]:
        """Returns the account as it was and as it is."""
        ctx, step = self.ctx, self.step
        identity, former = await create_recoverable(source)
        # Two servers on different directories cannot know each other's accounts.
        keys = (await latest_operation(ctx, former.did))["rotationKeys"]
        await self.content.store(former)

        async def mint(audience: str) -> str:
            await ctx.need_served(minted := await service_token(former, audience, CREATE_ACCOUNT))
            return step(minted).need(str, "token")

        reply, arrived = await prove_and_create(destination, former.did, mint)
        step(reply)
        assert arrived is not None
        server, did = former.server, former.did
        step(await import_repo(arrived, step(await fetch_export(server, did)).body))
        listing = await read_listing(server, LIST_BLOBS, {"did": did}, "cids", max_pages=3)
        for cid in listing.items[:_MAX_BLOBS]:
            blob = step(await download(ctx, did, str(cid), server.origin))
            step(await arrived.upload(blob.body, blob.media_type or OPAQUE))
        with ctx.attempt("preferences-kept"):
            (await put_preferences(former, [self.preference])).require()
            self.copied = await put_preferences(arrived, await get_preferences(former))

        # Only the target is known to mail to the run.
        if ctx.settings.mailbox and server.origin == ctx.origin:
            operation = await self._signed_by_host(former, arrived, keys)
        elif identity.key.public_key.did_key in keys:
            operation = await own_signed_operation(ctx, identity, arrived)
        else:
            wanted = f"needs {server.origin} to honour recoveryKey"
            raise NeedsOption(f"{wanted}, or --mailbox to move out")
        step(await submit_operation(arrived, operation))
        step(await activate(arrived))
        return former, arrived

    async def _signed_by_host(
        self, former: Account, arrived: Account, keys: list[str]
    ) -> dict[str, Any]:
        """If the host will not sign away its rotation keys, the move goes on with them kept."""
        wanted = await recommended_credentials(arrived)
        signed = await sign_operation(former, await plc_token(self.ctx, former), **wanted)
        if signed.ok:
            return signed.need(dict, "operation")
        self.refused.append(signed)
        new = wanted.get("rotationKeys")
        both = [*(new if isinstance(new, list) else ()), *keys][:_MAX_ROTATION_KEYS]
        return await host_signed_operation(self.ctx, former, {**wanted, "rotationKeys": both})


async def _either_way(ctx: Context, *, inbound: bool) -> tuple[Account, Account]:
    """The part that both checks share: each step succeeds, and everything arrives."""
    await ctx.use(bystander)
    servers = await ctx.use(other_server), ctx.account_factory
    move = _Move(ctx, content := RepoContent.of_notes(ctx.collection()).add_files())
    try:
        former, arrived = await move.make(*(servers if inbound else reversed(servers)))
    finally:
        for reply in move.refused:
            at = "the target" if reply.request.origin == ctx.origin else "the second server"
            ctx.expect_ok("steps", reply, note=f"at {at}")
    ctx.holds("steps")
    with ctx.attempt("preferences-kept"):
        # This skips a server that keeps no preferences, whatever the account's status.
        stored = move.copied and await get_preferences(arrived)
        if move.copied and ctx.expect_ok("preferences-kept", move.copied, note="before activation"):
            ctx.expect("preferences-kept", stored, contains=move.preference)
    with ctx.attempt("records-kept"):
        # Small pages only where it is the target that lists them.
        lost = await content.records_lost(arrived, page=9 if inbound else 100)
        ctx.expect("records-kept", lost, equals=None)
    with ctx.attempt("blobs-kept"):
        ctx.expect("blobs-kept", await content.blobs_lost(ctx, arrived), equals=None)
    return former, arrived


@lifecycle_check(
    "migration.peer.inbound",
    rationale="A server's first users mostly come from another one.",
    expectations=[*_BOTH_WAYS, *FIRST_WRITE],
    requires=Needs(options=["other"], endpoints=[IMPORT_REPO]),
)
async def inbound(ctx: Context) -> None:
    """An account moves in from the second server."""
    former, arrived = await _either_way(ctx, inbound=True)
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
    former, _ = await _either_way(ctx, inbound=False)
    watch = await AccountEvents.begin(ctx, former.did)
    if ctx.expect_ok("steps", await deactivate(former), note="at the target"):
        await watch.expect("left-announced", "#account", active=[False])
