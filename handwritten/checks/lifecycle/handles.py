"""Changing an account's handle."""

from functools import partial

from atcontract.client.endpoints import GET_SESSION, UPDATE_HANDLE
from atcontract.client.identity import WELL_KNOWN_DID, claimed_handle, resolve_did
from atcontract.client.oauth.clients import fresh_name
from atcontract.handwritten.kit.accounts import (
    describe_repo,
    need_way_back,
    rename,
    resolve_at_server,
)
from atcontract.handwritten.kit.did_web import ok_through_site
from atcontract.handwritten.kit.fixtures import site
from atcontract.handwritten.kit.keys import did_document
from atcontract.handwritten.kit.sessions import log_in
from atcontract.runner.dsl import Context, Exchange, Needs, Skip, divergence, must, should

from . import lifecycle_check
from ._events import AccountEvents
from ._shared import lexicon, reserved_handles, reversibly, vouched_for

_UPDATE = lexicon("identity.updateHandle")


@lifecycle_check(
    "identity.handle.change",
    rationale="A change that reaches only some places leaves the account with an invalid handle.",
    expectations=[
        must(
            "document",
            "After a handle change, the DID document claims the new handle.",
            cites=["ID-06", _UPDATE],
        ),
        divergence(
            "rest-kept",
            "A handle change leaves the DID document's keys and services as they were.",
            cites="reference:handle-change",
        ),
        should(
            "resolves",
            "After a handle change, the new handle resolves to the account.",
            cites="ID-13",
        ),
        should(
            "shown",
            "After a handle change, the session and describeRepo give the new handle.",
            cites=_UPDATE,
        ),
        should(
            "copy-renewed",
            "After a handle change, describeRepo's didDoc claims the new handle.",
            cites=lexicon("repo.describeRepo"),
        ),
        should(
            "signs-in",
            "After a handle change, the new handle signs in.",
            cites=lexicon("server.createSession"),
        ),
        divergence(
            "old-released",
            "After a handle change, the old handle stops resolving.",
            cites="reference:old-handle",
        ),
        should(
            "announced",
            "A handle change brings an #identity event, without the old handle.",
            cites="SYNC-11",
        ),
        should("changes-back", "An account can change back to its former handle.", cites=_UPDATE),
    ],
    requires=Needs(accounts=["alice"], kind="dedicated", endpoints=[UPDATE_HANDLE]),
)
async def change(ctx: Context) -> None:
    """A new handle takes effect everywhere."""
    alice = await ctx.account("alice")
    change_to = partial(rename, ctx.account_factory, alice)
    old, new = alice.handle, ctx.new_handle()
    await need_way_back(ctx.account_factory, alice)
    watch = await AccountEvents.begin(ctx, alice.did)
    before = await did_document(ctx, alice.did)
    resolved_before = (await resolve_at_server(ctx, old)).get("did") == alice.did
    # Read now, so that a cache which the change does not clear shows.
    await describe_repo(ctx, alice.did)
    earlier = await watch.catch_up(alice)

    remedy = f"{alice.did} may be left as {new}: change it back to {old} by hand"
    await reversibly(
        ctx, "changes-back", partial(change_to, new), partial(change_to, old), remedy=remedy
    )

    with ctx.attempt("document", "rest-kept", "copy-renewed"):
        if not alice.did.startswith("did:plc:"):
            raise Skip("the owner of a did:web updates its document, not the server")
        # Not the server's own copy, which it may have cached.
        after = await resolve_did(ctx.xrpc, alice.did, ctx.directory)
        published = ctx.expect("document", claimed_handle(after), equals=new)
        for section in ("verificationMethod", "service"):
            ctx.expect("rest-kept", after.get(section), equals=before.get(section), note=section)
        if published:
            copy = (await describe_repo(ctx, alice.did)).need(dict, "didDoc")
            note = "drop the cached DID document when the handle changes"
            ctx.expect("copy-renewed", claimed_handle(copy), equals=new, note=note)
    if resolved_before:
        ctx.expect("resolves", (await resolve_at_server(ctx, new)).get("did"), equals=alice.did)
    # An external handle goes on resolving for as long as its owner publishes it.
    if resolved_before and alice.created:
        holder = (await resolve_at_server(ctx, old)).get("did")
        ctx.expect("old-released", holder, differs_from=alice.did)
    for reply in (await alice.xrpc.query(GET_SESSION), await describe_repo(ctx, alice.did)):
        if reply.ok:
            ctx.expect("shown", reply.get("handle"), equals=new, on=reply)
    ctx.expect_ok("signs-in", await log_in(ctx, new, alice.password))
    await watch.expect(
        "announced", "#identity", handle=[new, "handle.invalid", None], after=earlier
    )


@lifecycle_check(
    "identity.handle.ownership",
    rationale="A server that takes a handle on trust lets its users pass for anyone.",
    expectations=[
        must("taken-refused", "A change to another account's handle is refused.", cites="ID-12"),
        must("reserved-refused", "A handle under a reserved TLD is refused.", cites="ID-11"),
        should(
            "unproven-distrusted",
            "A handle that does not resolve to the account is refused, or marked invalid.",
            cites="ID-14",
        ),
        should(
            "proven-accepted",
            "A domain that resolves to the account is accepted as its handle.",
            cites=["ID-14", _UPDATE],
        ),
        should(
            "trimmed",
            "A domain is accepted though its well-known answer ends in a newline.",
            cites="ID-19",
        ),
        should("lowercased", "A handle given in capitals is kept in lowercase.", cites="ID-10"),
    ],
    requires=Needs(accounts=["alice", "bob"], kind="dedicated", endpoints=[UPDATE_HANDLE]),
)
async def ownership(ctx: Context) -> None:
    """An account can take only a handle that is its own."""
    alice, bob = await ctx.account("alice"), await ctx.account("bob")
    for account in (alice, bob):
        await need_way_back(ctx.account_factory, account)
    free, change = ctx.new_handle(), partial(rename, ctx.account_factory)
    control = await change(alice, free.upper())
    if control.ok:
        session = await alice.xrpc.query(GET_SESSION)
        if session.ok:
            ctx.expect("lowercased", session.get("handle"), equals=free)
    else:
        control = (await change(alice, free)).require()

    # The reference allows an account ten changes in five minutes, so the two share the cases.
    for handle in (free, free.capitalize()):
        ctx.expect_refused("taken-refused", await change(bob, handle), control=control)

    async def distrusted(handle: str, case: str) -> Exchange:
        reply = await change(bob, handle)
        trusted = reply.ok and await vouched_for(ctx, bob.did, handle)
        id, actual = "unproven-distrusted", "accepted, and reported as the account's own"
        ctx.judge(id, not trusted, expected="a refusal", actual=actual, on=reply, note=case)
        return reply

    label = fresh_name()
    unproven = await distrusted(f"{label}.example.edu", "a domain that resolves to nothing")
    for number, handle in enumerate(reserved_handles(ctx, every=unproven.ok)):
        reply = await change((alice, bob)[number % 2], handle)
        ctx.expect_refused("reserved-refused", reply, control=control, note=handle)
    with ctx.attempt("proven-accepted", "trimmed"):
        own = await ctx.use(site)
        # As `echo` writes the file.
        visits = own.publish(own.url(WELL_KNOWN_DID, label), f"{alice.did}\n")
        await distrusted(own.host(label), "a domain that resolves to another account")
        reply = with_newline = await ok_through_site(partial(change, alice, own.host(label)))
        if not (reply.ok or visits or ctx.settings.local):
            raise Skip("needs the server to reach subdomains of --fixture-url")
        if not reply.ok:
            reply = await change(alice, own.publish_handle(fresh_name(), alice.did))
        if ctx.expect_ok("proven-accepted", reply):
            ctx.expect_ok("trimmed", with_newline)
