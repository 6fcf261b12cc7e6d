"""An account whose holder publishes its DID document, so that the server cannot change it."""

from dataclasses import replace
from functools import partial

from atcontract.client.endpoints import (
    ACTIVATE_ACCOUNT,
    GET_RECOMMENDED_DID_CREDENTIALS,
    UPDATE_HANDLE,
)
from atcontract.handwritten.kit.accounts import (
    activate,
    bystander,
    describe_repo,
    rename,
    try_write,
)
from atcontract.handwritten.kit.did_web import WebDid, ok_through_site
from atcontract.handwritten.kit.fixtures import site
from atcontract.handwritten.kit.migration import create_for_web
from atcontract.handwritten.kit.plc import Identity
from atcontract.handwritten.kit.reading import read_export
from atcontract.protocol.keys import PrivateKey, PublicKey
from atcontract.runner.dsl import Context, Needs, NeedsOption, divergence, should

from . import lifecycle_check
from ._shared import lexicon, unfinished_migration


@lifecycle_check(
    "migration.inbound.did-web",
    rationale="A server that takes every account for a did:plc leaves these unable to go live.",
    expectations=[
        should(
            "created",
            "An account can be created for an existing did:web.",
            cites=["ID-01", "ACCT-15"],
        ),
        should(
            "plain-document",
            "A DID document needs no @context, and its ids may be relative or absolute.",
            cites="ID-18",
        ),
        should(
            "activated",
            "A did:web account is activated once its document names this server.",
            cites=lexicon("server.activateAccount"),
        ),
        should(
            "writes", "A did:web account can write, under the key in its document.", cites="REPO-08"
        ),
        should(
            "renamed",
            "A did:web account can take the handle that its document claims.",
            cites=lexicon("identity.updateHandle"),
        ),
        divergence(
            "unclaimed-refused",
            "A did:web account cannot take a handle that its document does not claim.",
            cites="reference:did-web-handle",
        ),
    ],
    requires=Needs(endpoints=[GET_RECOMMENDED_DID_CREDENTIALS, ACTIVATE_ACCOUNT]),
)
async def did_web(ctx: Context) -> None:
    """A did:web account moves in, writes and changes its handle."""
    home = await ctx.use(site)
    await ctx.use(bystander)
    refused = None
    for web in (WebDid(home, plain=True), WebDid(home)):
        identity = Identity(web.did, PrivateKey.generate())
        lookups = web.publish_account(identity.key.public_key.did_key, home.url())
        reply, account = await create_for_web(ctx, identity)
        if account:
            ctx.expect_ok("plain-document", refused or reply)
            break
        refused = reply
    if not (account or lookups or ctx.settings.local):
        raise NeedsOption("needs the server to reach subdomains of --fixture-url")
    if account is None:
        # A server that takes no existing DID at all is the subject of another check.
        await ctx.use(unfinished_migration)
    if not ctx.expect_ok("created", reply) or account is None:
        return

    advice = await account.xrpc.query(GET_RECOMMENDED_DID_CREDENTIALS)
    ctx.expect_ok("activated", advice, note="asking for the credentials before activation")
    key = advice.need(str, "verificationMethods", "atproto")
    pds = advice.need(str, "services", "atproto_pds", "endpoint")
    # In the usual form from here on, so that one fault gives one finding.
    web = replace(web, plain=False)
    web.publish_account(key, pds, account.handle)
    if not ctx.expect_ok("activated", await ok_through_site(partial(activate, account))):
        return
    if ctx.expect_ok("writes", await try_write(account, ctx.collection())):
        with ctx.attempt(), ctx.verifying("writes"):
            await read_export(ctx.xrpc, account.did, key=PublicKey.from_did_key(key))

    await ctx.need_endpoints(UPDATE_HANDLE)
    unclaimed = await rename(ctx.account_factory, account, ctx.new_handle())
    web.publish_account(key, pds, handle := ctx.new_handle())
    renamed = await ok_through_site(partial(rename, ctx.account_factory, account, handle))
    ctx.expect_refused("unclaimed-refused", unclaimed, control=renamed)
    if ctx.expect_ok("renamed", renamed):
        ctx.expect("renamed", (await describe_repo(ctx, account.did)).get("handle"), equals=handle)
