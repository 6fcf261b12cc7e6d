"""Scopes for single collections, services, media types and the email address."""

from atcontract.client.endpoints import LIST_RECORDS
from atcontract.handwritten.kit.oauth import automated_user, oauth_check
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
from ._token import expect_grant, scoped_token, token_with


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
    await token.expect_allowed("named", *inside.every)
    before = [await _records(alice.account, name) for name in (named, other)]
    similar = (f"{named}s", f"{named}.child", named[:-1], named.replace(".note", ".Note"))

    def mixed(*names: str) -> Probe:
        writes = (operation("create", name, f"mixed{at}") for at, name in enumerate(names))
        return batch("create", *writes)

    await ctx.gather(
        token.expect_refused("others", *outside.every),
        token.expect_refused("look-alikes", *map(create, similar)),
        token.expect_refused("mixed-batch", mixed(named, other), mixed(other, named)),
    )
    if not ctx.has_broken("named", "others", "look-alikes", "mixed-batch"):
        after = [await _records(alice.account, name) for name in (named, other)]
        ctx.expect("no-trace", after, equals=before)

    anything = await token_with(ctx, alice, "repo:*")
    await anything.expect_allowed("wildcard", *outside.create[:1], create(ctx.collection()))
    await anything.expect_refused("records-only", upload("image/png"), mint_token())
    anything.expect_no_email("records-only")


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
    await token.expect_allowed("named", *allowed)
    smuggled = [operation("create", names[0], "mixed"), operation("delete", names[0], "created")]
    await ctx.gather(
        token.expect_refused("no-create", *changing.create, changing.put_new, *removing.create),
        token.expect_refused("no-update", *adding.update, adding.put_over, *removing.update),
        token.expect_refused("no-update", removing.put_over),
        token.expect_refused("no-delete", *adding.delete, *changing.delete, both.delete[0]),
        token.expect_refused("mixed-batch", batch("create", *smuggled)),
    )
    anywhere = await token_with(ctx, alice, "repo:*?action=create", like=token)
    await anywhere.expect_allowed("wildcard", create(ctx.collection()))
    await anywhere.expect_refused("wildcard", both.delete[1], *both.update)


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
    await token.expect_allowed("named", *calls(NO_METHOD, remote.one))

    async def wildcards() -> None:
        scopes = f"rpc:{NO_METHOD}?aud=*", f"rpc:*?aud={aud}"
        wide = await token_with(ctx, alice, *scopes, like=token)
        await wide.expect_allowed("any-service", *calls(NO_METHOD, remote.other))
        await wide.expect_allowed("any-method", *calls(OTHER_METHOD, remote.one))
        await wide.expect_refused("any-service", *calls(OTHER_METHOD, remote.other))
        await wide.expect_refused("any-method", *calls(OTHER_METHOD, remote.neighbour))

    unbound = mint_token(None, remote.one)
    await ctx.gather(
        token.expect_refused("other-method", *calls(OTHER_METHOD, remote.one), unbound),
        token.expect_refused("other-service", *calls(NO_METHOD, remote.neighbour)),
        token.expect_refused("other-service", *calls(NO_METHOD, remote.other)),
        wildcards(),
    )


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

    async def accepts(scope: str, allowed: list[Probe], refused: list[Probe]) -> None:
        token = await token_with(ctx, alice, scope)
        await token.expect_allowed("matching", *allowed)
        await token.expect_refused("others", *refused)
        await token.expect_refused("blobs-only", create(ctx.collection()))

    await ctx.gather(
        accepts("blob:image/*", [png], [html]),
        accepts("blob?accept=image/jpeg&accept=text/plain", [text], [png, html]),
        accepts("blob:*/*", [png, html], []),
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

    async def reveals(id: str, scope: str) -> None:
        token = await token_with(ctx, alice, scope)
        await token.expect_email(id)

    async def hides() -> None:
        token = await token_with(ctx, alice, "account:repo", "identity:handle")
        token.expect_no_email("others")

    await ctx.gather(
        reveals("read", "account:email"), reveals("manage", "account:email?action=manage"), hides()
    )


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
    await plain.expect_allowed("spellings", create(name))
    group, did = name.rpartition(".")[0], remote.one.partition("#")[0]
    encoded = third.replace(".", "%2E")

    async def spellings() -> None:
        # Only a server that grants this much in the usual spelling is held to it in another.
        await token_with(ctx, alice, *(f"repo:{each}" for each in (name, second, third)))
        scope = f"repo?collection={name}&collection={second} repo:{encoded}"
        tried = await alice.attempt(alice.clients.flow(f"atproto {scope}"))
        if expect_grant(ctx, "spellings", tried, note=scope):
            token = await scoped_token(ctx, alice, alice.granted(tried), plain)
            await token.expect_allowed("spellings", create(name), create(second), create(third))

    async def nothing(id: str, scope: str, *probes: Probe) -> None:
        tried = await alice.attempt(alice.clients.flow(f"atproto {scope}"))
        if tried.granted:
            token = await scoped_token(ctx, alice, alice.granted(tried), plain)
            await token.expect_refused(id, *probes)
        else:
            ctx.holds(id)

    call = remote.calls(NO_METHOD, remote.one)
    await ctx.gather(
        spellings(),
        nothing("partial-wildcard", f"repo:{group}.*", create(name)),
        nothing("partial-wildcard", f"rpc:{NO_METHOD.rpartition('.')[0]}.*?aud=*", *call),
        nothing("given-twice", f"repo:{name}?collection={second}", create(name), create(second)),
        nothing("unknown-action", f"repo:{name}?action=read", create(name)),
        nothing("rpc-everything", "rpc:*?aud=*", *call),
        nothing("rpc-audience", f"rpc:{NO_METHOD}", *call),
        nothing("rpc-audience", f"rpc:{NO_METHOD}?aud={in_scope(did)}", mint_token(aud=did), *call),
    )
