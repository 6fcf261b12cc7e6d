"""What checks of every tier share: an account to read from, and the run's own web site."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

from atcontract.client.endpoints import (
    DESCRIBE_REPO,
    GET_LATEST_COMMIT,
    LIST_BLOBS,
    LIST_RECORDS,
    LIST_REPOS,
)
from atcontract.client.forms import OPAQUE
from atcontract.client.xrpc import Xrpc
from atcontract.runner.dsl import AccountKind, Context, Needs, Skip, fixture, is_ours

if TYPE_CHECKING:
    from atcontract.client.hosting import Site

T = TypeVar("T")
# Both are fixed, so that finding an account costs the same on a server of any size.
_REPOS_LISTED = 25
_REPOS_TRIED = 6
_READ_ATTEMPTS = 3
# Valid paths that sort before and after those of any real collection.
OUTER_PATHS = ("a.a.a/atcontract", "zz.zz.zz/atcontract")


@dataclass(frozen=True)
class Hosted:
    """An active account on the target, with a first look at what it holds."""

    did: str
    handle: str | None
    collections: list[str]
    # The first page of the first collection, as listRecords gave it. Empty for an empty repository.
    records: list[dict[str, Any]]
    # The first page of listBlobs.
    blobs: list[str]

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


@fixture()
async def hosted(ctx: Context) -> Hosted:
    """The account that the user named, or else one that the server lists."""
    if ctx.subject:
        return await _look_at(ctx, ctx.xrpc, ctx.subject)
    best = await choose_hosted(ctx, ctx.xrpc)
    if ctx.allows("mutate") and not (best and best.records):
        with suppress(Skip):
            return await _seed(ctx, "fresh")
        return await _seed(ctx, "any")
    if best is None:
        raise Skip("needs a hosted account, but listRepos gives none: name one by handle or DID")
    return best


async def choose_hosted(ctx: Context, server: Xrpc) -> Hosted | None:
    """Of the first few active accounts that a server lists, the one with most to read."""
    listing = await server.query(LIST_REPOS, {"limit": _REPOS_LISTED})
    dids = [
        repo["did"]
        for repo in _items(listing.get("repos"), dict)
        if isinstance(repo.get("did"), str) and repo.get("active") is not False
    ]
    found = []
    for batch in (dids[:1], dids[1:_REPOS_TRIED]):
        looks = await asyncio.gather(*(_look_at(ctx, server, did) for did in batch))
        # Accounts made by a run change and vanish while they are read.
        found += [look for look in looks if not is_ours(look.handle or "")]
        if found and found[0].records and found[0].blobs:
            break
    return max(found, key=lambda look: (bool(look.records), bool(look.blobs)), default=None)


@fixture(Needs(options=["fixture_url", "fixture_listen"]))
async def site(ctx: Context) -> "Site":
    # Its web server is slow to import, and most runs have no site.
    from atcontract.client.hosting import open_site

    settings = ctx.settings
    return await ctx.enter(open_site(settings.fixture_url or "", settings.fixture_listen or ""))


async def read_at_one_commit(ctx: Context, did: str, read: Callable[[], Awaitable[T]]) -> T:
    """Read live data that has to be compared, until its repository stays at one commit throughout.

    `read` only fetches: judge what it returns.
    """

    async def head() -> object:
        return (await ctx.xrpc.query(GET_LATEST_COMMIT, {"did": did})).json

    async with ctx.pause_writes(did):
        before = await head()
        for _ in range(_READ_ATTEMPTS):
            value = await read()
            after = await head()
            if after == before:
                return value
            before = after
    raise Skip("the repository kept changing while it was read: name a quieter account")


async def _look_at(ctx: Context, server: Xrpc, did: str) -> Hosted:
    described, blobs = await asyncio.gather(
        server.query(DESCRIBE_REPO, {"repo": did}),
        server.query(LIST_BLOBS, {"did": did, "limit": 10}),
    )
    collections = [
        name for name in _items(described.get("collections"), str) if ctx.namespace not in name
    ]
    return await _with_records(server, did, described.get("handle"), collections, blobs.get("cids"))


async def _with_records(
    server: Xrpc, did: str, handle: object, collections: list[str], blobs: object
) -> Hosted:
    records = []
    if collections:
        params = {"repo": did, "collection": collections[0], "limit": 3}
        page = await server.query(LIST_RECORDS, params)
        records = [r for r in _items(page.get("records"), dict) if "/" in str(r.get("uri"))]
    handle = handle if isinstance(handle, str) else None
    return Hosted(did, handle, collections, records, _items(blobs, str))


async def _seed(ctx: Context, kind: AccountKind) -> Hosted:
    """On a server with nothing to read, put something there."""
    async with ctx.lease(kind) as (account,):
        collection = ctx.collection("sample")
        upload = await account.upload(f"A sample for {collection}".encode(), OPAQUE)
        blob = upload.get("blob") if upload.ok else None
        for number in range(5):
            await account.write({"number": number, "file": blob}, collection=collection)
    blobs = [upload.get("blob", "ref", "$link")]
    return await _with_records(ctx.xrpc, account.did, account.handle, [collection], blobs)


def _items(value: object, kind: type[T]) -> list[T]:
    return [item for item in value if isinstance(item, kind)] if isinstance(value, list) else []


def some_path(account: Hosted) -> str:
    """A path whose proof leads to the latest commit: a record's, if the account has any."""
    return "/".join(account.record_path) if account.records else OUTER_PATHS[0]


@fixture()
async def hosted_with_blob(ctx: Context) -> Hosted:
    return await ctx.use(hosted)
