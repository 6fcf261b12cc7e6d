"""The broad scopes that stand in for app passwords, and the bare atproto scope."""

from atcontract.client.endpoints import CHAT_METHOD, GET_PREFERENCES, GET_SESSION, PUT_PREFERENCES
from atcontract.client.forms import repo_ref
from atcontract.handwritten.kit.oauth import automated_user, oauth_check, user
from atcontract.handwritten.kit.probes import (
    create,
    mint_token,
    procedure,
    query,
    upload,
    writes_to,
)
from atcontract.handwritten.kit.sessions import NO_METHOD
from atcontract.runner.dsl import Context, must, should

from ._services import services
from ._token import (
    Controls,
    expect_allowed,
    expect_email,
    expect_no_email,
    expect_refused,
    scoped_token,
    token_with,
)

_OTHER_REASON = "com.atproto.moderation.defs#reasonOther"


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
    token = scoped_token(ctx, alice, grant)
    expect_no_email(ctx, "no-email", await token.session())
    expect_allowed(ctx, "blobs", await token.use(upload("image/png")))
    calls = mint_token(), *remote.proxying(NO_METHOD, remote.one)
    expect_allowed(ctx, "services", await token.use(*calls))
    chat = [mint_token(CHAT_METHOD), *remote.proxying(CHAT_METHOD, remote.one)]
    expect_refused(ctx, "no-chat", await token.misuse(*chat))
    probes = [create(ctx.collection())]
    if alice.account.disposable:
        async with alice.writing:
            probes = (await writes_to(alice.account, ctx.collection()))[0].every
    expect_allowed(ctx, "records", await token.use(*probes))
    expect_allowed(ctx, "preferences", await token.use(query(GET_PREFERENCES)))
    read = token.controls.get(GET_PREFERENCES)
    if alice.account.disposable and read and read.ok:
        expect_allowed(ctx, "preferences", await token.use(procedure(PUT_PREFERENCES, read.json)))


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
    controls: Controls = {}
    with ctx.attempt("chat"):
        token = await token_with(
            ctx, alice, "transition:generic", "transition:chat.bsky", controls=controls
        )
        expect_allowed(ctx, "chat", await token.use(*chat))
    with ctx.attempt("chat-alone"):
        token = await token_with(ctx, alice, "transition:chat.bsky", controls=controls)
        expect_refused(ctx, "chat-alone", await token.misuse(*chat))
    with ctx.attempt("email", "email-only"):
        token = await token_with(ctx, alice, "transition:email")
        expect_email(
            ctx, "email", await token.session(), await alice.account.xrpc.query(GET_SESSION)
        )
        writes = create(ctx.collection()), upload("image/png")
        expect_refused(ctx, "email-only", await token.misuse(*writes))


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
        must("no-reports", "The atproto scope allows no report.", cites="PERM-25"),
        should("status", "A call beyond a token's scope gets status 403.", cites="XRPC-18"),
        must("after-refresh", "A refreshed token is as limited as the first.", cites="OAUTH-94"),
    ],
)
async def identity_only(ctx: Context) -> None:
    """The atproto scope alone allows nothing."""
    remote, alice = await ctx.use(services), await automated_user(ctx)
    token = scoped_token(ctx, alice, grant := await alice.grant())
    expect_no_email(ctx, "no-email", await token.session())
    async with alice.writing:
        (writes,) = await writes_to(alice.account, ctx.collection())
    calls = [mint_token(), *remote.proxying(NO_METHOD, remote.one)]
    beyond = {
        "no-records": writes.every,
        "no-blobs": [upload("image/png")],
        "no-services": calls,
        "no-preferences": [query(GET_PREFERENCES)],
    }
    if ctx.settings.local:
        report = {"reasonType": _OTHER_REASON, "subject": repo_ref(alice.account.did)}
        beyond["no-reports"] = [procedure("com.atproto.moderation.createReport", report)]
    else:
        ctx.unevaluated("no-reports", "a report reaches people, so it is sent only with --local")
    for id, probes in beyond.items():
        expect_refused(ctx, id, answers := await token.misuse(*probes))
        for about, reply, control in answers:
            # On a 401, a client library refreshes, and then gives the session up.
            if control and control.ok and 400 <= reply.status < 500:
                ctx.expect("status", reply.status, equals=403, on=reply, note=about)
    # A server may refuse this one as malformed, with another status.
    expect_refused(ctx, "no-services", await token.misuse(mint_token(None)))
    (await grant.refresh()).require()
    expect_refused(ctx, "after-refresh", await token.misuse(writes.create[0], upload("image/png")))
