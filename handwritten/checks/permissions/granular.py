"""Scopes for single collections, services, media types and the email address."""

from atcontract.client.endpoints import GET_SESSION, LIST_RECORDS
from atcontract.handwritten.kit.oauth import automated_user, oauth_check
from atcontract.handwritten.kit.oauth_flows import expect_grant
from atcontract.handwritten.kit.probes import (
    Probe,
    batch,
    create,
    mint_token,
    operation,
    upload,
    writes_to,
)
from atcontract.handwritten.kit.sessions import NO_METHOD
from atcontract.runner.dsl import Account, Context, must

from ._services import OTHER_METHOD, in_scope, services
from ._token import (
    Controls,
    expect_allowed,
    expect_email,
    expect_no_email,
    expect_refused,
    scoped_token,
    token_with,
)


async def _records(account: Account, collection: str) -> object:
    params = {"repo": account.did, "collection": collection}
    return (await account.server.query(LIST_RECORDS, params)).need(list, "records")


@oauth_check(
    "permissions.repo.collections",
    rationale="An app that may write its own records must be unable to touch any other app's.",
    expectations=[
        must("named", "A repo scope allows every write to its collection.", cites="PERM-05"),
        must("others", "A repo scope allows no write to another collection.", cites="PERM-05"),
        must("look-alikes", "A repo scope does not cover similar names.", cites="PERM-05"),
        must("mixed-batch", "One forbidden write anywhere fails a batch.", cites="PERM-05"),
        must("no-trace", "A refused write changes nothing.", cites="PERM-05"),
        must("wildcard", "repo:* allows any collection.", cites="PERM-05"),
        must("records-only", "repo:* allows no upload, service token or email.", cites="PERM-25"),
    ],
)
async def collections(ctx: Context) -> None:
    """A repo scope allows writes to the collections that it names."""
    alice = await automated_user(ctx)
    named, other = ctx.collection(), ctx.collection()
    token = await token_with(ctx, alice, f"repo:{named}")
    async with alice.writing:
        inside, outside = await writes_to(alice.account, named, other)
    expect_allowed(ctx, "named", await token.use(*inside.every))
    before = [await _records(alice.account, name) for name in (named, other)]
    similar = (f"{named}s", f"{named}.child", named[:-1], named.replace(".note", ".Note"))

    def mixed(*names: str) -> Probe:
        writes = (operation("create", name, f"mixed{at}") for at, name in enumerate(names))
        return batch("create", *writes)

    expect_refused(ctx, "others", await token.misuse(*outside.every))
    expect_refused(ctx, "look-alikes", await token.misuse(*map(create, similar)))
    expect_refused(ctx, "mixed-batch", await token.misuse(mixed(named, other), mixed(other, named)))
    if not ctx.has_broken("named", "others", "look-alikes", "mixed-batch"):
        after = [await _records(alice.account, name) for name in (named, other)]
        ctx.expect("no-trace", after, equals=before)

    anything = await token_with(ctx, alice, "repo:*")
    expect_allowed(ctx, "wildcard", await anything.use(create(other), create(ctx.collection())))
    expect_refused(ctx, "records-only", await anything.misuse(upload("image/png"), mint_token()))
    expect_no_email(ctx, "records-only", await anything.session())


@oauth_check(
    "permissions.repo.actions",
    rationale="An app that may only add records must be unable to change or delete them.",
    expectations=[
        must("named", "A repo scope's actions work, by every method.", cites="PERM-06"),
        must("no-create", "Without the create action, no method adds a record.", cites="PERM-06"),
        must(
            "no-update", "Without the update action, no method changes a record.", cites="PERM-06"
        ),
        must(
            "no-delete", "Without the delete action, no method removes a record.", cites="PERM-06"
        ),
        must("mixed-batch", "One forbidden action fails a batch.", cites="PERM-06"),
        must("wildcard", "Actions limit repo:* too.", cites="PERM-06"),
    ],
)
async def actions(ctx: Context) -> None:
    """A repo scope with actions allows only those."""
    alice = await automated_user(ctx)
    granted = ("create", "update", "delete", "create&action=update")
    names = [ctx.collection() for _ in granted]
    scopes = (f"repo:{name}?action={action}" for name, action in zip(names, granted, strict=True))
    token = await token_with(ctx, alice, *scopes)
    async with alice.writing:
        adding, changing, removing, both = await writes_to(alice.account, *names)
    allowed = [*adding.create, *changing.update, *removing.delete, both.put_new, both.put_over]
    expect_allowed(ctx, "named", await token.use(*allowed))
    smuggled = [operation("create", names[0], "mixed"), operation("delete", names[0], "created")]
    creating = *changing.create, changing.put_new, *removing.create
    expect_refused(ctx, "no-create", await token.misuse(*creating))
    updating = *adding.update, adding.put_over, *removing.update, removing.put_over
    expect_refused(ctx, "no-update", await token.misuse(*updating))
    deleting = *adding.delete, *changing.delete, both.delete[0]
    expect_refused(ctx, "no-delete", await token.misuse(*deleting))
    expect_refused(ctx, "mixed-batch", await token.misuse(batch("create", *smuggled)))
    anywhere = await token_with(ctx, alice, "repo:*?action=create", controls=token.controls)
    expect_allowed(ctx, "wildcard", await anywhere.use(create(ctx.collection())))
    expect_refused(ctx, "wildcard", await anywhere.misuse(both.delete[1], *both.update))


@oauth_check(
    "permissions.rpc.audiences",
    rationale="A service token speaks for the user, so it must reach only what was granted.",
    expectations=[
        must("named", "An rpc scope allows its method at its service.", cites="PERM-08"),
        must("other-method", "An rpc scope allows no other method.", cites="PERM-08"),
        must("other-service", "An rpc scope allows no other service.", cites="PERM-08"),
        must("any-service", "aud=* allows one method at any service.", cites="PERM-08"),
        must("any-method", "rpc:* allows any method at one service.", cites="PERM-08"),
    ],
)
async def audiences(ctx: Context) -> None:
    """An rpc scope allows its method at its service, by token and by proxy."""
    remote, alice = await ctx.use(services), await automated_user(ctx)
    calls, aud = remote.calls, in_scope(remote.one)
    token = await token_with(ctx, alice, f"rpc:{NO_METHOD}?aud={aud}")
    expect_allowed(ctx, "named", await token.use(*calls(NO_METHOD, remote.one)))
    methods = *calls(OTHER_METHOD, remote.one), mint_token(None, remote.one)
    expect_refused(ctx, "other-method", await token.misuse(*methods))
    elsewhere = *calls(NO_METHOD, remote.neighbour), *calls(NO_METHOD, remote.other)
    expect_refused(ctx, "other-service", await token.misuse(*elsewhere))

    with ctx.attempt("any-service", "any-method"):
        wide = await token_with(
            ctx, alice, f"rpc:{NO_METHOD}?aud=*", f"rpc:*?aud={aud}", controls=token.controls
        )
        expect_allowed(ctx, "any-service", await wide.use(*calls(NO_METHOD, remote.other)))
        expect_allowed(ctx, "any-method", await wide.use(*calls(OTHER_METHOD, remote.one)))
        expect_refused(ctx, "any-service", await wide.misuse(*calls(OTHER_METHOD, remote.other)))
        expect_refused(ctx, "any-method", await wide.misuse(*calls(OTHER_METHOD, remote.neighbour)))


@oauth_check(
    "permissions.blob.types",
    rationale="An app that may upload pictures must be unable to host web pages as the user.",
    expectations=[
        must("matching", "A blob scope allows the types that it accepts.", cites="PERM-12"),
        must("others", "A blob scope allows no other type.", cites="PERM-12"),
        must("blobs-only", "A blob scope allows no record.", cites="PERM-25"),
    ],
)
async def blob_types(ctx: Context) -> None:
    """A blob scope allows the media types that it accepts."""
    alice = await automated_user(ctx)
    png, text, html = map(upload, ("image/png", "text/plain", "text/html"))
    controls: Controls = {}

    async def accepts(scope: str, allowed: list[Probe], refused: list[Probe]) -> None:
        token = await token_with(ctx, alice, scope, controls=controls)
        expect_allowed(ctx, "matching", await token.use(*allowed))
        expect_refused(ctx, "others", await token.misuse(*refused))
        expect_refused(ctx, "blobs-only", await token.misuse(create(ctx.collection())))

    # This goes first, as its uploads are the controls for the others' refusals.
    with ctx.attempt():
        await accepts("blob:*/*", [png, html], [])
    await ctx.gather(
        accepts("blob:image/*", [png], [html]),
        accepts("blob?accept=image/jpeg&accept=text/plain", [text], [png, html]),
    )


@oauth_check(
    "permissions.account.email",
    rationale="The address is the one private fact that a sign-in can give away.",
    expectations=[
        must("read", "account:email reveals the address and its state.", cites="PERM-13"),
        must("manage", "account:email?action=manage reveals the address too.", cites="PERM-13"),
        must("others", "No other account or identity scope reveals the address.", cites="PERM-13"),
    ],
)
async def email(ctx: Context) -> None:
    """Only account:email reveals the email address."""
    alice = await automated_user(ctx)
    owners = await alice.account.xrpc.query(GET_SESSION)
    for id, scope in (("read", "account:email"), ("manage", "account:email?action=manage")):
        with ctx.attempt(id):
            token = await token_with(ctx, alice, scope)
            expect_email(ctx, id, await token.session(), owners)
    with ctx.attempt("others"):
        token = await token_with(ctx, alice, "account:repo", "identity:handle")
        expect_no_email(ctx, "others", await token.session())


@oauth_check(
    "permissions.scope.syntax",
    rationale="A scope that is half understood grants more than the user was shown.",
    expectations=[
        must("spellings", "Named and percent-encoded scopes work alike.", cites="PERM-17"),
        must("partial-wildcard", "A partial wildcard grants nothing.", cites="PERM-07"),
        must(
            "given-twice", "A scope with a parameter given twice grants nothing.", cites="PERM-18"
        ),
        must("unknown-action", "A scope with an unknown action grants nothing.", cites="PERM-06"),
        must("rpc-everything", "rpc:*?aud=* grants nothing.", cites="PERM-09"),
        must(
            "rpc-audience", "An rpc scope with no service as aud grants nothing.", cites="PERM-10"
        ),
    ],
)
async def syntax(ctx: Context) -> None:
    """Every spelling of a scope means the same, and an invalid one means nothing."""
    remote, alice = await ctx.use(services), await automated_user(ctx)
    name, second, third = (ctx.collection() for _ in range(3))
    plain = await token_with(ctx, alice, f"repo:{name}")
    expect_allowed(ctx, "spellings", await plain.use(create(name)))
    group, did = name.rpartition(".")[0], remote.one.partition("#")[0]

    async def nothing(id: str, scope: str, *probes: Probe) -> None:
        tried = await alice.attempt(alice.flow(scope))
        if tried.granted:
            token = scoped_token(ctx, alice, alice.granted(tried), plain.controls)
            expect_refused(ctx, id, await token.misuse(*probes))
        else:
            ctx.holds(id)

    call = remote.calls(NO_METHOD, remote.one)
    await ctx.gather(
        nothing("partial-wildcard", f"repo:{group}.*", create(name)),
        nothing("partial-wildcard", f"rpc:{NO_METHOD.rpartition('.')[0]}.*?aud=*", *call),
        nothing("given-twice", f"repo:{name}?collection={second}", create(name), create(second)),
        nothing("unknown-action", f"repo:{name}?action=read", create(name)),
        nothing("rpc-everything", "rpc:*?aud=*", *call),
        nothing("rpc-audience", f"rpc:{NO_METHOD}", *call),
        nothing("rpc-audience", f"rpc:{NO_METHOD}?aud={in_scope(did)}", mint_token(aud=did), *call),
    )
    with ctx.attempt("spellings"):
        # Only a server that grants this much in the usual spelling is held to it in another.
        await token_with(ctx, alice, *(f"repo:{each}" for each in (name, second, third)))
        scope = f"repo?collection={name}&collection={second} repo:{third.replace('.', '%2E')}"
        if expect_grant(ctx, "spellings", tried := await alice.attempt(alice.flow(scope)), scope):
            token = scoped_token(ctx, alice, alice.granted(tried), plain.controls)
            expect_allowed(ctx, "spellings", await token.use(*map(create, (name, second, third))))
