"""What checks of every tier share: an account to read from, and the run's own web site."""

import asyncio
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from atcontract.client.endpoints import (
    DESCRIBE_REPO,
    GET_REPO_STATUS,
    LIST_BLOBS,
    LIST_RECORDS,
    LIST_REPOS,
)
from atcontract.client.xrpc import Xrpc
from atcontract.handwritten.kit.live import Head, latest_commit
from atcontract.handwritten.kit.media import png
from atcontract.handwritten.kit.reading import OUTER_PATHS, items_of
from atcontract.runner.dsl import AccountKind, Context, Needs, Skip, fixture, is_ours

if TYPE_CHECKING:
    from atcontract.client.hosting import Site

# Both are fixed, so that finding an account costs the same on a server of any size.
_REPOS_LISTED = 25
_REPOS_TRIED = 6
_ITEMS_LISTED = 10


@dataclass(frozen=True)
class Hosted:
    """An active account on the target, with a first look at what it holds."""

    did: str
    handle: str | None
    collections: list[str]
    # A page of the first collection and one of listBlobs, those first that have lasted longest.
    records: list[dict[str, Any]]
    blobs: list[str]
    # Its latest commit before it was looked at.
    head: Head | None = None

    @property
    def lasting(self) -> bool:
        """Accounts made by a run change and vanish while they are read."""
        return not is_ours(self.handle or "")

    @property
    def record_path(self) -> tuple[str, str]:
        """The collection and key of one record."""
        if not self.records:
            raise Skip("needs a hosted account with a record: name one by handle or DID")
        collection, rkey = self.records[0]["uri"].split("/")[-2:]
        return collection, rkey

    @property
    def blob(self) -> str:
        if not self.blobs:
            raise Skip("needs a hosted account with a blob: name one by handle or DID")
        return self.blobs[0]


def some_path(account: Hosted) -> str:
    """A path whose proof leads to the latest commit: a record's, if the account has any."""
    return "/".join(account.record_path) if account.records else OUTER_PATHS[0]


async def _has_changed(ctx: Context, account: Hosted) -> bool:
    """Its owner has written since, or deactivated it."""
    return account.head != await latest_commit(ctx.xrpc, account.did)


@fixture(changed=_has_changed)
async def hosted(ctx: Context) -> Hosted:
    """The account that the user named, or else one that the server lists."""
    if ctx.subject:
        named, status = await asyncio.gather(
            look_at(ctx, ctx.xrpc, ctx.subject),
            ctx.xrpc.query(GET_REPO_STATUS, {"did": ctx.subject}),
        )
        if status.get("active") is False:
            raise Skip(f"needs an active account, and {ctx.subject} is not")
        return named
    best = await choose_hosted(ctx, ctx.xrpc)
    # A lone record, such as the profile that some servers write at signup, shows no order.
    enough = best and best.records and (len(best.records) > 1 or len(best.collections) > 1)
    if ctx.allows("mutate") and not enough:
        return await ctx.use(_seeded)
    if best is None:
        raise Skip("needs a hosted account, but listRepos gives none: name one by handle or DID")
    return best


@fixture()
async def hosted_with_blob(ctx: Context) -> Hosted:
    """The hosted account. If that has no blob, a run that may write publishes one."""
    account = await ctx.use(hosted)
    return await ctx.use(_seeded) if not account.blobs and ctx.allows("mutate") else account


async def list_hosted(server: Xrpc) -> list[str]:
    """The DIDs of the first few active accounts that a server lists."""
    listing = await server.query(LIST_REPOS, {"limit": _REPOS_LISTED})
    active = (r for r in items_of(listing.get("repos"), dict) if r.get("active") is not False)
    return items_of([repo.get("did") for repo in active], str)[:_REPOS_TRIED]


async def choose_hosted(ctx: Context, server: Xrpc) -> Hosted | None:
    """Of the first few accounts that a server lists, the one with most to read."""
    dids, found = await list_hosted(server), []
    for batch in (dids[:1], dids[1:]):
        looks = await asyncio.gather(*(look_at(ctx, server, did) for did in batch))
        found += [look for look in looks if look.lasting]
        if found and found[0].records and found[0].blobs:
            break
    return max(found, key=lambda look: (bool(look.records), bool(look.blobs)), default=None)


@fixture(Needs(options=["fixture_url", "fixture_listen"]))
async def site(ctx: Context) -> "Site":
    # Its web server is slow to import, and most runs have no site.
    from atcontract.client.hosting import open_site

    settings = ctx.settings
    return await ctx.enter(open_site(settings.fixture_url or "", settings.fixture_listen or ""))


async def look_at(ctx: Context, server: Xrpc, did: str) -> Hosted:
    head = await latest_commit(server, did)
    described, blobs = await asyncio.gather(
        server.query(DESCRIBE_REPO, {"repo": did}),
        server.query(LIST_BLOBS, {"did": did, "limit": _ITEMS_LISTED}),
    )
    names = [n for n in items_of(described.get("collections"), str) if ctx.namespace not in n]
    records = await _oldest_records(server, did, names[0]) if names else []
    handle = next(iter(items_of([described.get("handle")], str)), None)
    cids, times_listed = items_of(blobs.get("cids"), str), await ctx.use(_times_listed)
    times_listed.update([*cids, *(record["uri"] for record in records)])
    cids.sort(key=lambda cid: -times_listed[cid])
    records.sort(key=lambda record: -times_listed[record["uri"]])
    return Hosted(did, handle, names, records, cids, head)


@fixture()
async def _times_listed(ctx: Context) -> Counter[str]:
    """How often each blob and record has been listed, across rebuilds of `hosted`."""
    return Counter()


async def _oldest_records(server: Xrpc, did: str, collection: str) -> list[dict[str, Any]]:
    params = {"repo": did, "collection": collection, "limit": _ITEMS_LISTED}
    page = await server.query(LIST_RECORDS, params | {"reverse": True})
    if not page.get("records"):
        page = await server.query(LIST_RECORDS, params)
    records = items_of(page.get("records"), dict)
    return [each for each in records if isinstance(each.get("uri"), str) and "/" in each["uri"]]


@fixture()
async def _seeded(ctx: Context) -> Hosted:
    """On a server with nothing to read, put something there."""

    async def seed(kind: AccountKind) -> Hosted:
        collection = ctx.collection("sample")
        file = png(collection)
        async with ctx.lease(kind) as (account,):
            upload = await account.upload(file.data, file.declared)
            for number in range(5 if account.disposable else 2):
                record = {"number": number, "file": upload.get("blob")}
                await account.write(record, collection=collection)
        records = await _oldest_records(ctx.xrpc, account.did, collection)
        blobs = items_of([upload.get("blob", "ref", "$link")], str)
        head = await latest_commit(ctx.xrpc, account.did)
        return Hosted(account.did, account.handle, [collection], records, blobs, head)

    with suppress(Skip):
        return await seed("fresh")
    return await seed("any")
