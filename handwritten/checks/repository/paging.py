"""Cursors, limits and direction in listRecords and listRepos."""

import asyncio
from typing import Any

from atcontract.client.endpoints import LIST_RECORDS, LIST_REPOS
from atcontract.client.listing import Listing, follow_cursors, read_listing
from atcontract.handwritten.checks.repository import repo_check
from atcontract.handwritten.checks.repository.deep import deep_tree
from atcontract.handwritten.checks.repository.hosted_records import VALUE, expect_value
from atcontract.handwritten.kit.fixtures import hosted
from atcontract.handwritten.kit.live import read_live
from atcontract.handwritten.kit.readback import compare_list, expect_agrees
from atcontract.handwritten.kit.reading import field_of, path_of
from atcontract.protocol.syntax import is_record_key
from atcontract.runner.dsl import Context, Exchange, Needs, Skip, must, should

_LEXICON = f"lexicon:{LIST_RECORDS}#main"
_DEFAULT_LIMIT = 50
_FOLLOWS = must(
    "follows",
    "Small pages give the same items as a large one, in its order, each once.",
    cites=["XRPC-12", "XRPC-13"],
    kind="pagination",
)
_REVERSE = must(
    "reverse", "reverse=true turns the order round, and reverse=false leaves it.", cites=_LEXICON
)
_BOOLEAN = should("boolean", "`reverse` takes the words true and false.", cites="XRPC-05")
_LIMIT = must("limit", "No page is longer than `limit`.", cites=_LEXICON)
_ENDS = should("ends", "After the last item, the cursors stop.", cites="XRPC-13")


async def _read_records(ctx: Context, params: dict[str, Any], max_pages: int) -> Listing:
    """A server that refuses `reverse` gives a listing with no pages, rather than a Skip."""
    first = await ctx.xrpc.query(LIST_RECORDS, params)
    if params["reverse"] is not None and not first.ok:
        (await ctx.xrpc.query(LIST_RECORDS, params | {"reverse": None})).require()
        return Listing("records", [], ended=False, refusal=first)

    async def page(cursor: str | None) -> Exchange:
        return await ctx.xrpc.query(LIST_RECORDS, params | {"cursor": cursor}) if cursor else first

    return await follow_cursors(page, "records", max_pages=max_pages)


def _each(listing: Listing, name: str) -> list[str]:
    return [str(field_of(item, name)) for item in listing.items]


def _expect_limit(ctx: Context, listing: Listing, limit: int) -> None:
    for page in listing.pages:
        ctx.expect("limit", len(page.get(listing.field)), at_most=limit, on=page)


def _expect_follows(ctx: Context, walk: Listing, walked: list[str], whole: list[str]) -> None:
    """`whole` is the start of the list. A walk that has ended must have covered it."""
    if walk.refusal:
        ctx.expect_ok("follows", walk.refusal, note="a cursor that the server gave")
    length = len(whole) if walk.ended else min(len(whole), len(walked))
    note = f"{len(walk.pages)} small pages, against one large page"
    ctx.expect("follows", walked[:length], equals=whole[:length], on=walk.pages[-1], note=note)
    ctx.expect("follows", walked, equals=list(dict.fromkeys(walked)), on=walk.pages[-1], note=note)


def _expect_end(ctx: Context, walk: Listing) -> None:
    last = walk.pages[-1]
    ctx.judge("ends", walk.ended, expected="no cursor", actual=repr(last.get("cursor")), on=last)


@repo_check(
    "repo.list.pages",
    rationale="A client cannot tell that paging has skipped records, or stopped early.",
    expectations=[
        _FOLLOWS,
        _LIMIT,
        _REVERSE,
        _BOOLEAN,
        _ENDS,
        must("uris", "A listed URI names the account, the collection and a key.", cites="SYN-10"),
        VALUE,
    ],
    requires=Needs(endpoints=[LIST_RECORDS]),
)
async def list_pages(ctx: Context) -> None:
    """The first pages of a hosted collection fit together."""
    account = await ctx.use(hosted)
    if not account.collections:
        raise Skip("needs a hosted account with a record: name one by handle or DID")
    collection = account.collections[0]

    async def walk(limit: int, max_pages: int, reverse: bool | None = None) -> Listing:
        params = {"repo": account.did, "collection": collection, "limit": limit, "reverse": reverse}
        return await _read_records(ctx, params, max_pages)

    async def read() -> list[Listing]:
        # A large page goes on to a second only to learn whether the collection ends there.
        large = await asyncio.gather(walk(20, 2), walk(20, 1, True))
        return [*large, *await asyncio.gather(walk(2, 3), walk(1, 3, True), walk(20, 1, False))]

    (large, large_back, small, small_back, plain), span = await read_live(ctx, account.did, read)
    # If the owner wrote meanwhile, only records that were there before and after are compared.
    later = await asyncio.gather(walk(20, 2), walk(20, 1, True)) if span.moved else ()
    stayed = [
        {*_each(before, "uri")} & {*_each(after, "uri")}
        for before, after in zip((large, large_back), later, strict=False)
    ]

    def compared(listing: Listing, *, reverse: bool = False) -> list[str]:
        return [uri for uri in _each(listing, "uri") if not stayed or uri in stayed[reverse]]

    def due(walk: Listing, whole: list[str]) -> list[str]:
        """A record may also have been deleted and put back, but hardly most of them."""
        walked = _each(walk, "uri")
        cut_short = walk.ended and 2 * len(walked) < len(whole)
        return [uri for uri in whole if not span.moved or cut_short or uri in walked]

    uris, back = compared(large), compared(large_back, reverse=True)
    for item in large.items:
        name, _, rkey = path_of(field_of(item, "uri"), account.did, account.handle).partition("/")
        uri, held = str(field_of(item, "uri")), name == collection and is_record_key(rkey)
        expected = f"at://{account.did}/{collection}/KEY"
        ctx.judge("uris", held, expected=expected, actual=uri, on=large.pages[0])
        expect_value(ctx, field_of(item, "value"), field_of(item, "cid"), large.pages[0], uri)
    _expect_limit(ctx, small, 2)
    _expect_follows(ctx, small, compared(small), due(small, uris))
    if not large.pages[-1].get("records"):
        _expect_end(ctx, large)
    for listing in (large_back, small_back, plain):
        if listing.refusal and not listing.pages:
            ctx.expect_ok("boolean", listing.refusal)
            return
    ctx.holds("boolean")
    _expect_limit(ctx, small_back, 1)
    _expect_follows(ctx, small_back, compared(small_back, reverse=True), due(small_back, back))
    if len(uris) > 1:
        # In a long collection, the wrong order brings only records from the far end.
        unturned = compared(plain) or compared(plain, reverse=True)
        ctx.expect("reverse", unturned, equals=due(plain, uris)[: len(unturned)], on=plain.pages[0])
        ctx.expect("reverse", back[:1], differs_from=uris[:1], on=large_back.pages[0])
        if large.ended and len(large.items) < 20 and not span.moved:
            ctx.expect("reverse", back, equals=uris[::-1][: len(back)], on=large_back.pages[0])


@repo_check(
    "repo.list.complete",
    mode="mutate",
    rationale="Cursor faults hide at one page size, in one direction, or among a batch's records.",
    expectations=[
        must(
            "complete",
            "Paging gives each record of the collection once, and nothing else.",
            cites=["XRPC-12", "XRPC-13", "REPO-32"],
        ),
        must("cursor", "A cursor that the server gave is accepted.", cites="XRPC-12"),
        must("order", "A listing's order is the same at every page size.", cites="XRPC-12"),
        _REVERSE,
        _BOOLEAN,
        _LIMIT,
        should("default-limit", "With no `limit`, a page has at most 50.", cites=_LEXICON),
        _ENDS,
    ],
    requires=Needs(endpoints=[LIST_RECORDS]),
)
async def list_complete(ctx: Context) -> None:
    """A collection pages completely, in both directions and at any page size."""
    writer = await ctx.use(deep_tree)
    large, small = writer.collections[:2]

    async def walk(collection: str, limit: int | None, reverse: bool | None) -> Listing | None:
        params = {"repo": writer.did, "collection": collection, "limit": limit}
        params["reverse"] = reverse
        # A server may give short pages, so the bound allows for one record on each.
        pages = len(writer.cids(collection)) + 2
        listing = await _read_records(ctx, params, pages)
        if listing.refusal:
            ctx.expect_ok("cursor" if listing.pages else "boolean", listing.refusal)
            return None
        if reverse is not None:
            ctx.holds("boolean")
        if listing.pages[1:]:
            ctx.expect_ok("cursor", listing.pages[1])
        if limit:
            _expect_limit(ctx, listing, limit)
        else:
            first = listing.pages[0]
            ctx.expect("default-limit", len(first.get("records")), at_most=_DEFAULT_LIMIT, on=first)
        note = f"limit={limit or 'default'}, reverse={bool(reverse)}: {len(listing.items)} listed"
        reading = compare_list(writer, collection, listing.items, listing.pages[-1])
        if not expect_agrees(ctx, "complete", reading, note):
            return None
        _expect_end(ctx, listing)
        return listing

    async def compare(collection: str, ways: list[tuple[int | None, bool | None]]) -> None:
        first, *others = await asyncio.gather(*(walk(collection, *way) for way in ways))
        for (limit, reverse), listing in zip(ways[1:], others, strict=True):
            if first and listing:
                id = "order" if reverse is None else "reverse"
                keys, base = (_keys(each) for each in (listing, first))
                expected = base[::-1] if reverse else base
                ctx.expect(id, keys, equals=expected, on=listing.pages[0], note=f"limit={limit}")

    await ctx.gather(
        compare(large, [(100, None), (None, None), (34, False), (99, True)]),
        compare(small, [(100, None), (1, None), (2, True)]),
    )


def _keys(listing: Listing) -> list[str]:
    return [uri.rpartition("/")[2] for uri in _each(listing, "uri")]


@repo_check(
    "repo.list-repos.pages",
    rationale="A relay finds a server's accounts by paging listRepos, and never sees one it skips.",
    expectations=[
        _FOLLOWS,
        should("limit", "No page is longer than `limit`.", cites=f"lexicon:{LIST_REPOS}#main"),
        _ENDS,
    ],
    requires=Needs(endpoints=[LIST_REPOS]),
)
async def list_repos_pages(ctx: Context) -> None:
    """The first pages of listRepos fit together."""
    if ctx.allows("mutate"):
        # Make sure that there is more than one account to page through.
        with ctx.attempt():
            async with ctx.lease("any", 2):
                pass

    async def walk(limit: int, max_pages: int) -> Listing:
        params = {"limit": limit}
        return await read_listing(ctx.xrpc, LIST_REPOS, params, "repos", max_pages=max_pages)

    before = await walk(20, 1)
    walks = await asyncio.gather(walk(1, 4), walk(2, 3))
    after = await walk(20, 1)
    # Accounts come and go meanwhile, so only those that stayed are compared.
    stayed = [did for did in _each(before, "did") if did in _each(after, "did")]
    if not stayed or stayed != [did for did in _each(after, "did") if did in stayed]:
        raise Skip("needs listRepos to list some accounts, in a stable order")
    for limit, listing in enumerate(walks, start=1):
        _expect_limit(ctx, listing, limit)
        walked = [did for did in _each(listing, "did") if did in stayed]
        _expect_follows(ctx, listing, walked, stayed)
        if not listing.pages[-1].get("repos"):
            _expect_end(ctx, listing)
