"""Permission sets, which a server resolves as lexicons."""

from functools import partial
from typing import Any

from atcontract.client.oauth.clients import fresh_name
from atcontract.handwritten.kit.lexicon_authority import lexicon_authority
from atcontract.handwritten.kit.oauth import automated_user, oauth_check
from atcontract.handwritten.kit.oauth_flows import FlowOutcome, expect_grant, expect_no_grant
from atcontract.handwritten.kit.probes import create, mint_token, upload, writes_to
from atcontract.runner.dsl import Context, Needs, Skip, divergence, must, should

from ._services import in_scope, services
from ._token import (
    Controls,
    ScopedToken,
    expect_allowed,
    expect_no_email,
    expect_refused,
    scoped_token,
)


def _repo(collection: str, **more: Any) -> dict[str, Any]:
    return {"resource": "repo", "collection": [collection], **more}


def _rpc(lxm: str, **more: Any) -> dict[str, Any]:
    return {"resource": "rpc", "lxm": [lxm], **more}


@oauth_check(
    "permissions.sets.include",
    rationale="Anyone can publish a set, and users see only its title, so its reach is bounded.",
    expectations=[
        must("granted", "A set grants its entries, in its group and below.", cites="PERM-19"),
        must("no-more", "A set grants no unlisted collection, action or service.", cites="PERM-19"),
        must("rest-applies", "An unknown entry of a set spoils no other.", cites="PERM-20"),
        should(
            "invalid-ignored", "An entry that a set may not have spoils no other.", cites="PERM-11"
        ),
        must("unknown", "An entry with an unknown parameter or value is skipped.", cites="PERM-20"),
        must("resources", "A set grants no blob, account or wildcard.", cites="PERM-21"),
        must("namespace", "A set grants nothing in a parent or sibling group.", cites="PERM-22"),
        should(
            "fixed", "A token's permissions stay as they are when its set changes.", cites="PERM-26"
        ),
        should(
            "inherit-aud", "An inheritAud entry with no aud, or two, is skipped.", cites="PERM-11"
        ),
        must("unresolved", "A set that cannot be resolved fails the request.", cites="PERM-23"),
        # RFC 9126 lets a server put this off until the user arrives.
        divergence(
            "unresolved-early",
            "A set that cannot be resolved fails the push, so that the app learns of it.",
            cites="reference:sets-resolved-at-push",
        ),
    ],
    requires=Needs(options=["lexicon_authority"]),
)
async def include(ctx: Context) -> None:
    """An included set grants what it validly lists, within its own namespace."""
    authority = await ctx.use(lexicon_authority)
    remote, alice = await ctx.use(services), await automated_user(ctx)
    parent = ctx.collection().rpartition(".")[0]
    group, aud = f"{parent}.app", f"?aud={in_scope(remote.one)}"
    note, deep, added = f"{group}.note", f"{group}.deep.er.note", f"{group}.added"
    inheriting, anywhere = f"{group}.getOne", f"{group}.getAny"
    controls: Controls = {}

    async def including(*permissions: dict[str, Any], query: str = aud) -> FlowOutcome:
        nsid = authority.publish_set(f"{group}.{fresh_name()}", *permissions)
        return await alice.attempt(alice.flow(f"include:{nsid}{query}"))

    def token_of(tried: FlowOutcome, id: str) -> ScopedToken:
        expect_grant(ctx, id, tried)
        return scoped_token(ctx, alice, alice.granted(tried), controls)

    valid = [_repo(note), _repo(deep), _repo(added, action=["create"])]
    valid += [_rpc(inheriting, inheritAud=True), _rpc(anywhere, aud="*")]
    nsid = authority.publish_set(f"{group}.{fresh_name()}", *valid)
    tried = await alice.attempt(alice.flow(f"include:{nsid}{aud}"))
    if not authority.was_asked(nsid):
        raise Skip(f"the server did not look for the set at {authority.did}")
    token = token_of(tried, "granted")
    with ctx.attempt():
        async with alice.writing:
            (writes,) = await writes_to(alice.account, added)
        calls = mint_token(inheriting, remote.one), mint_token(anywhere, remote.other)
        listed = create(note), create(deep), writes.create[0], *calls
        expect_allowed(ctx, "granted", await token.use(*listed))
        others = create(f"{group}.unlisted"), writes.delete[0], mint_token(inheriting, remote.other)
        expect_refused(ctx, "no-more", await token.misuse(*others))
    with ctx.attempt():
        narrowed, misspelt = f"{group}.narrowed", f"{group}.misspelt"
        tried = await including(
            {"resource": "teleport"},
            _repo(narrowed, onlyOnTuesdays=True),
            _repo(misspelt, action=["create", "levitate"]),
            _repo(note),
        )
        wide = token_of(tried, "rest-applies")
        expect_allowed(ctx, "rest-applies", await wide.use(create(note)))
        expect_refused(ctx, "unknown", await wide.misuse(create(narrowed), create(misspelt)))
    with ctx.attempt():
        outside = [f"{parent}.note", f"{parent}.other.note", f"{group}le.note"]
        both, fixed = f"{group}.getBoth", f"{group}.getFixed"
        tried = await including(
            _rpc(both, aud="*", inheritAud=True),
            _rpc(fixed, aud=remote.one),
            *map(_repo, outside),
            _rpc(outside[1], aud="*"),
            _repo(note),
        )
        wide = token_of(tried, "invalid-ignored")
        expect_allowed(ctx, "invalid-ignored", await wide.use(create(note)))
        expect_refused(ctx, "unknown", await wide.misuse(mint_token(fixed, remote.one)))
        expect_refused(ctx, "inherit-aud", await wide.misuse(mint_token(both, remote.one)))
        beyond = *map(create, outside), mint_token(outside[1], remote.one)
        expect_refused(ctx, "namespace", await wide.misuse(*beyond))
    with ctx.attempt():
        tried = await including(
            {"resource": "blob", "accept": ["*/*"]},
            {"resource": "account", "attr": "email"},
            _repo("*"),
            _rpc("*", inheritAud=True),
        )
        wide = token_of(tried, "invalid-ignored")
        expect_no_email(ctx, "resources", await wide.session())
        probes = upload("image/png"), create(note), mint_token(anywhere, remote.one)
        expect_refused(ctx, "resources", await wide.misuse(*probes))
    with ctx.attempt():
        tried = await including(_repo(note), _rpc(inheriting, inheritAud=True), query="")
        bare = token_of(tried, "invalid-ignored")
        expect_refused(ctx, "inherit-aud", await bare.misuse(mint_token(inheriting, remote.one)))
    with ctx.attempt():
        nsid = authority.publish_set(f"{group}.{fresh_name()}", _repo(note))
        later = f"{group}.later"
        flow = partial(alice.flow, f"include:{nsid}")
        earlier = token_of(await alice.attempt(flow()), "granted")
        authority.publish_set(nsid, _repo(later))
        # A new grant makes a server without a cache fetch the set again.
        await alice.attempt(flow())
        expect_allowed(ctx, "fixed", await earlier.use(create(note)))
        expect_refused(ctx, "fixed", await earlier.misuse(create(later)))
    tried = await alice.attempt(alice.flow(f"include:{group}.unpublished"))
    expect_no_grant(ctx, "unresolved", tried)
    if not tried.granted:
        held = not tried.pushed
        ctx.judge("unresolved-early", held, expected="a refused push", actual="a request_uri")
