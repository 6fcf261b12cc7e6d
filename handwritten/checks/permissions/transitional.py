"""The broad scopes that stand in for app passwords, and the bare atproto scope."""

from atcontract.client.endpoints import CHAT_METHOD, GET_PREFERENCES, PUT_PREFERENCES
from atcontract.handwritten.kit.oauth import automated_user, oauth_check, purge_later, user
from atcontract.handwritten.kit.probes import (
    Probe,
    create,
    mint_token,
    procedure,
    upload,
    writes_to,
)
from atcontract.handwritten.kit.sessions import NO_METHOD
from atcontract.runner.dsl import Context, must, should

from ._services import services
from ._token import scoped_token, token_with

_READ_PREFERENCES = Probe(
    GET_PREFERENCES, GET_PREFERENCES, lambda actor: actor.xrpc.query(GET_PREFERENCES)
)


@oauth_check(
    "permissions.transitional.generic",
    rationale="Most apps ask for this one scope, and users trust it to keep out of their messages.",
    expectations=[
        must(
            "records", "transition:generic allows every way of writing a record.", cites="PERM-01"
        ),
        must("blobs", "transition:generic allows uploads.", cites="PERM-01"),
        must("services", "transition:generic allows service tokens and proxying.", cites="PERM-01"),
        must("preferences", "transition:generic reads and writes preferences.", cites="PERM-01"),
        must("no-chat", "transition:generic does not reach chat.bsky.", cites="PERM-03"),
        # Only a should: the scope is likened to an app password, which does see the address.
        should(
            "no-email", "transition:generic does not reveal the email address.", cites="PERM-04"
        ),
    ],
)
async def generic(ctx: Context) -> None:
    """transition:generic allows what an app password does."""
    remote, alice = await ctx.use(services), await user(ctx)
    grant = await alice.session(ctx)
    grant.need_scope("transition:generic")
    if not alice.automated:
        purge_later(ctx, grant.app())
    token = await scoped_token(ctx, alice, grant)
    token.expect_no_email("no-email")
    await token.expect_allowed("blobs", upload("image/png"))
    await token.expect_allowed("services", mint_token(), *remote.proxying(NO_METHOD, remote.one))
    chat = [mint_token(CHAT_METHOD), *remote.proxying(CHAT_METHOD, remote.one)]
    await token.expect_refused("no-chat", *chat)
    probes = [create(ctx.collection())]
    if alice.account.disposable:
        async with alice.writing:
            probes = (await writes_to(alice.account, ctx.collection()))[0].every
    await token.expect_allowed("records", *probes)
    await token.expect_allowed("preferences", _READ_PREFERENCES)
    read = token.controls.get(GET_PREFERENCES)
    if alice.account.disposable and read and read.ok:
        await token.expect_allowed("preferences", procedure(PUT_PREFERENCES, read.json))


@oauth_check(
    "permissions.transitional.additions",
    rationale="Users grant access to their messages and their address apart from all else.",
    expectations=[
        must("chat", "transition:chat.bsky with transition:generic reaches chat.", cites="PERM-03"),
        must("chat-alone", "transition:chat.bsky alone does nothing.", cites="PERM-03"),
        must("email", "transition:email reveals the address and its state.", cites="PERM-04"),
        must("email-only", "transition:email allows no write or upload.", cites="PERM-25"),
    ],
)
async def additions(ctx: Context) -> None:
    """The chat and email scopes add what they name, and no more."""
    remote, alice = await ctx.use(services), await automated_user(ctx)
    chat = [mint_token(CHAT_METHOD), *remote.proxying(CHAT_METHOD, remote.one)]

    async def with_generic() -> None:
        with ctx.attempt("chat"):
            token = await token_with(ctx, alice, "transition:generic", "transition:chat.bsky")
            await token.expect_allowed("chat", *chat)

    async def alone() -> None:
        with ctx.attempt("chat-alone"):
            token = await token_with(ctx, alice, "transition:chat.bsky")
            await token.expect_refused("chat-alone", *chat)

    async def email() -> None:
        with ctx.attempt("email", "email-only"):
            token = await token_with(ctx, alice, "transition:email")
            await token.expect_email("email")
            await token.expect_refused("email-only", create(ctx.collection()), upload("image/png"))

    await ctx.gather(with_generic(), alone(), email())


@oauth_check(
    "permissions.identity-only",
    rationale="An app that only wants to know who the user is must get nothing more.",
    expectations=[
        must("no-records", "The atproto scope allows no way of writing a record.", cites="PERM-25"),
        must("no-blobs", "The atproto scope allows no upload.", cites="PERM-25"),
        must(
            "no-services", "The atproto scope allows no service token or proxying.", cites="PERM-25"
        ),
        must("no-preferences", "The atproto scope does not reveal preferences.", cites="PERM-25"),
        must("no-email", "The atproto scope does not reveal the email address.", cites="PERM-13"),
        must("after-refresh", "A refreshed token is as limited as the first.", cites="OAUTH-94"),
    ],
)
async def identity_only(ctx: Context) -> None:
    """The atproto scope alone allows nothing."""
    remote, alice = await ctx.use(services), await automated_user(ctx)
    token = await scoped_token(ctx, alice, grant := await alice.grant())
    token.expect_no_email("no-email")
    async with alice.writing:
        (writes,) = await writes_to(alice.account, ctx.collection())
    calls = [mint_token(), mint_token(None), *remote.proxying(NO_METHOD, remote.one)]
    await ctx.gather(
        token.expect_refused("no-records", *writes.every),
        token.expect_refused("no-blobs", upload("image/png")),
        token.expect_refused("no-services", *calls),
        token.expect_refused("no-preferences", _READ_PREFERENCES),
    )
    (await grant.refresh()).require()
    await token.expect_refused("after-refresh", writes.create[0], upload("image/png"))
