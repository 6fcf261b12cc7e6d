"""Permission sets, which a server resolves as lexicons."""

from typing import Any

from atcontract.client.oauth.clients import fresh_name
from atcontract.handwritten.checks.oauth._user import Attempt, driven_user, expect_no_grant
from atcontract.handwritten.checks.permissions._limits import Limits, limits_of
from atcontract.handwritten.checks.permissions._probes import (
    create,
    service_token,
    upload,
    writes_to,
)
from atcontract.handwritten.checks.permissions._services import in_scope, services
from atcontract.handwritten.kit.fixtures import site
from atcontract.runner.dsl import Context, Needs, Skip, check, must, should


def _repo(collection: str, **more: Any) -> dict[str, Any]:
    return {"resource": "repo", "collection": [collection], **more}


def _rpc(lxm: str, **more: Any) -> dict[str, Any]:
    return {"resource": "rpc", "lxm": [lxm], **more}


@check(
    "permissions.sets.include",
    tier=3,
    mode="mutate",
    authority="spec",
    rationale="Anyone can publish a set, and users see only its title, so its reach is bounded.",
    expectations=[
        must("granted", "A set grants its entries, in its group and below.", cites="PERM-19"),
        must("no-more", "A set grants no unlisted collection, action or service.", cites="PERM-19"),
        must("rest-applies", "An invalid entry of a set spoils no other.", cites="PERM-20"),
        must("unknown", "An entry with an unknown parameter or value is skipped.", cites="PERM-20"),
        must("resources", "A set grants no blob, account or wildcard.", cites="PERM-21"),
        must("namespace", "A set grants nothing in a parent or sibling group.", cites="PERM-22"),
        should(
            "inherit-aud", "An inheritAud entry with no aud, or two, is skipped.", cites="PERM-11"
        ),
        must("unresolved", "A set that cannot be resolved fails the request.", cites="PERM-23"),
    ],
    requires=Needs(options=["lexicon_authority"]),
)
async def include(ctx: Context) -> None:
    """An included set grants what it validly lists, within its own namespace."""
    from atcontract.handwritten.checks.permissions._authority import Authority

    authority = Authority(await ctx.use(site), ctx.settings.lexicon_authority or "")
    remote, alice = await ctx.use(services), await driven_user(ctx)
    parent = ctx.collection().rpartition(".")[0]
    group, aud = f"{parent}.app", f"?aud={in_scope(remote.one)}"
    note, deep, added = f"{group}.note", f"{group}.deep.er.note", f"{group}.added"
    inheriting, anywhere = f"{group}.getOne", f"{group}.getAny"

    async def including(*permissions: dict[str, Any], query: str = aud) -> Attempt:
        nsid = authority.publish(f"{group}.{fresh_name()}", *permissions)
        return await alice.attempt(alice.apps.flow(f"atproto include:{nsid}{query}"))

    async def token_of(tried: Attempt, id: str, like: Limits | None = None) -> Limits:
        ctx.judge(id, tried.granted, expected="tokens", actual="a refusal", on=tried.last)
        return await limits_of(ctx, alice, alice.granted(tried), like)

    valid = [_repo(note), _repo(deep), _repo(added, action=["create"])]
    tried = await including(*valid, _rpc(inheriting, inheritAud=True), _rpc(anywhere, aud="*"))
    if not authority.visits:
        raise Skip(f"the server did not look for the set at {authority.did}")
    token = await token_of(tried, "granted")

    async def listed() -> None:
        async with alice.writing:
            (writes,) = await writes_to(alice.account, added)
        calls = service_token(inheriting, remote.one), service_token(anywhere, remote.other)
        await token.may("granted", create(note), create(deep), writes.create[0], *calls)
        elsewhere = service_token(inheriting, remote.other)
        await token.may_not("no-more", create(f"{group}.unlisted"), writes.delete[0], elsewhere)

    async def overreaching() -> None:
        outside = [f"{parent}.note", f"{parent}.other.note", f"{group}le.note"]
        narrowed, misspelt, both, fixed = (f"{group}.{name}" for name in ("a", "b", "c", "d"))
        tried = await including(
            {"resource": "teleport"},
            _repo(narrowed, onlyOnTuesdays=True),
            _repo(misspelt, action=["create", "levitate"]),
            _rpc(both, aud="*", inheritAud=True),
            _rpc(fixed, aud=remote.one),
            *map(_repo, outside),
            _rpc(outside[1], aud="*"),
            _repo(note),
        )
        wide = await token_of(tried, "rest-applies", token)
        await wide.may("rest-applies", create(note))
        await ctx.gather(
            wide.may_not("unknown", create(narrowed), create(misspelt)),
            wide.may_not("unknown", service_token(fixed, remote.one)),
            wide.may_not("inherit-aud", service_token(both, remote.one)),
            wide.may_not("namespace", *map(create, outside), service_token(outside[1], remote.one)),
        )

    async def forbidden_resources() -> None:
        tried = await including(
            {"resource": "blob", "accept": ["*/*"]},
            {"resource": "account", "attr": "email"},
            _repo("*"),
            _rpc("*", inheritAud=True),
        )
        wide = await token_of(tried, "rest-applies", token)
        wide.sees_no_email("resources")
        probes = upload("image/png"), create(note), service_token(anywhere, remote.one)
        await wide.may_not("resources", *probes)

    async def no_audience() -> None:
        tried = await including(_repo(note), _rpc(inheriting, inheritAud=True), query="")
        bare = await token_of(tried, "rest-applies", token)
        await bare.may_not("inherit-aud", service_token(inheriting, remote.one))

    async def unresolved() -> None:
        tried = await alice.attempt(alice.apps.flow(f"atproto include:{group}.unpublished"))
        expect_no_grant(ctx, "unresolved", tried)

    await ctx.gather(listed(), overreaching(), forbidden_resources(), no_audience(), unresolved())
