"""The server as a resolver of handles, its own and others'."""

import asyncio

from atcontract.client.endpoints import DESCRIBE_REPO, RESOLVE_HANDLE, UPDATE_HANDLE
from atcontract.client.identity import WELL_KNOWN_DID
from atcontract.client.oauth.clients import fresh_name
from atcontract.handwritten.kit.accounts import (
    describe_repo,
    need_way_back,
    rename,
    resolve_at_server,
)
from atcontract.handwritten.kit.deployment import behind_entryway, hands_out
from atcontract.handwritten.kit.did_web import ok_through_site
from atcontract.handwritten.kit.fixtures import site
from atcontract.runner.dsl import Context, Needs, Skip, must, should

from . import identity_check
from ._subject import subject

_SOMEONE, _ANOTHER = "did:web:someone.example.com", "did:web:another.example.com"


@identity_check(
    "identity.handle.lookup",
    rationale="Apps leave the resolving of handles to the PDS, and pass them on as typed.",
    expectations=[
        should("own", "resolveHandle knows the handles that the server issued.", cites="ID-13"),
        should("any-case", "resolveHandle takes a handle in upper case.", cites="ID-09"),
        must("unknown", "A handle that nobody holds resolves to no DID.", cites="ID-12"),
        should("unknown-error", "A handle that nobody holds gets HandleNotFound.", cites="XRPC-10"),
    ],
)
async def lookup(ctx: Context) -> None:
    """The server finds an account by its handle, in any letter case."""
    account = await ctx.use(subject)
    handle, did = account.handle, account.did
    if handle == "handle.invalid":
        raise Skip("the server itself reports that the account has no valid handle")
    async with ctx.pause_writes(did, reading=True):
        resolved, upper = await asyncio.gather(
            resolve_at_server(ctx, handle), resolve_at_server(ctx, handle.upper())
        )
    if resolved.get("did") == did and ctx.expect_ok("any-case", upper):
        ctx.expect("any-case", upper.get("did"), equals=did, on=upper)
    await ctx.need_served(resolved)
    domain = handle.partition(".")[2]
    if not hands_out(ctx, handle):
        raise Skip(f"{handle} is not under a domain that the server hands out")
    if await behind_entryway(ctx):
        raise Skip("the entryway keeps the handles, so this server knows them only as others do")
    if ctx.expect_ok("own", resolved):
        ctx.expect("own", resolved.get("did"), equals=did, on=resolved)
    if hands_out(ctx, vacant := f"{fresh_name()}.{domain}"):
        reply = await resolve_at_server(ctx, vacant)
        if ctx.expect_refused("unknown", reply, control=resolved):
            ctx.expect("unknown-error", reply.error, equals="HandleNotFound", on=reply)


@identity_check(
    "identity.handle.external",
    rationale="Apps ask the PDS about every handle on the network, however it is published.",
    expectations=[
        should("by-https", "resolveHandle follows the well-known path.", cites="ID-13"),
        should("by-dns", "resolveHandle reads the TXT record that starts did=.", cites="ID-13"),
        should(
            "ambiguous",
            "resolveHandle refuses a handle whose TXT records name two DIDs.",
            cites="ID-13",
        ),
    ],
    requires=Needs(endpoints=[RESOLVE_HANDLE]),
)
async def external(ctx: Context) -> None:
    """The server resolves handles that are hosted elsewhere."""
    home = await ctx.use(site)
    label = fresh_name()
    visits = home.publish(home.url(WELL_KNOWN_DID, label), f"{_SOMEONE}\n")
    replies = {"by-https": await ok_through_site(lambda: resolve_at_server(ctx, home.host(label)))}
    ambiguous = None
    if ctx.settings.local:
        single, double = home.host(fresh_name()), home.host(fresh_name())
        home.publish_txt(f"_atproto.{single}", "v=other", f"did={_SOMEONE}")
        home.publish_txt(f"_atproto.{double}", f"did={_SOMEONE}", f"did={_ANOTHER}")
        replies["by-dns"] = await resolve_at_server(ctx, single)
        ambiguous = await resolve_at_server(ctx, double)
    if not visits and not any(reply.ok for reply in replies.values()):
        raise Skip(
            f"the server never asked {home.host(label)}: it leaves such handles to an appview, "
            "or --fixture-url does not cover subdomains"
        )
    for id, reply in replies.items():
        if ctx.expect_ok(id, reply):
            ctx.expect(id, reply.get("did"), equals=_SOMEONE, on=reply)
    if ambiguous is None:
        raise Skip("only the local stack can publish TXT records")
    ctx.expect_refused("ambiguous", ambiguous, control=replies["by-dns"])


@identity_check(
    "identity.handle.lapsed",
    mode="lifecycle",
    authority="lexicon",
    rationale="Domains expire. The DID is the account, and its data has to stay within reach.",
    expectations=[
        should(
            "described",
            "describeRepo answers although the handle no longer resolves.",
            cites=f"lexicon:{DESCRIBE_REPO}#main",
        )
    ],
    requires=Needs(accounts=["alice"], kind="dedicated", endpoints=[UPDATE_HANDLE, DESCRIBE_REPO]),
)
async def lapsed(ctx: Context) -> None:
    """An account outlives its handle's domain."""
    home, alice = await ctx.use(site), await ctx.account("alice")
    (await describe_repo(ctx, alice.did)).require()
    await need_way_back(ctx.account_factory, alice)
    label = fresh_name()
    handle = home.publish_handle(label, alice.did)
    (await ok_through_site(lambda: rename(ctx.account_factory, alice, handle))).require()
    home.publish(home.url(WELL_KNOWN_DID, label), "", status=404)
    ctx.expect_ok("described", await describe_repo(ctx, alice.did))
