"""listBlobs: its pages, and its `since`."""

from collections import Counter
from dataclasses import replace

from atcontract.client.endpoints import LIST_BLOBS
from atcontract.client.listing import Listing, agrees_with
from atcontract.handwritten.kit.blobs import BlobWriter, list_blobs
from atcontract.handwritten.kit.fixtures import hosted_with_blob
from atcontract.handwritten.kit.live import read_live
from atcontract.runner.dsl import Context, Needs, Skip, check, must, should

_LEXICON = f"lexicon:{LIST_BLOBS}#main"
_PAGE = 2
_WALKED = 4


@check(
    "blob.list.pages",
    tier=1,
    rationale="Backups and migrations copy the blobs that are listed, and lose the rest.",
    expectations=[
        must(
            "complete",
            "Following listBlobs' cursor gives every blob.",
            cites=["BLOB-19", "XRPC-13"],
        ),
        should("once", "A blob is listed once, however many records share it.", cites="BLOB-19"),
        should("limit", "No page of listBlobs is longer than the limit.", cites=_LEXICON),
        must("since-newer", "listBlobs gives the blobs published after since.", cites=_LEXICON),
        should("since-older", "listBlobs leaves out blobs published before since.", cites=_LEXICON),
    ],
    requires=Needs(accounts=["alice"], kind="disposable", endpoints=[LIST_BLOBS]),
)
async def pages(ctx: Context) -> None:
    """listBlobs gives each blob once, page by page or since a revision."""
    writer = BlobWriter(ctx, await ctx.account("alice"))
    # All are uploaded first: a blob is new from when a record refers to it.
    older, *newer = [await writer.upload(str(number)) for number in range(5)]
    old, *new = (writer.blobs[str(number)] for number in range(5))
    edited = writer.draft()
    await writer.prepare(writer.draft({"file": older}), edited)
    # A commit in between, since nothing says whether `since` takes in its own revision.
    since = (await writer.account.write(collection=writer.collection)).rev
    await writer.prepare(writer.draft({"files": newer[1:]}), writer.draft({"file": newer[1]}))
    await writer.prepare(
        replace(writer.draft({"file": newer[0]}), action="update", rkey=edited.rkey)
    )

    recent = await list_blobs(ctx, writer.did, since=since, limit=_PAGE, max_pages=6)
    ctx.expect("since-older", recent.items, lacks=old, on=recent.pages[0])
    _expect_walk(ctx, "since-newer", recent, new)
    # On an account with many blobs, this walk stops before it can tell.
    whole = await list_blobs(ctx, writer.did, limit=_PAGE, max_pages=10)
    _expect_walk(ctx, "complete", whole, [old, *new])


def _expect_walk(ctx: Context, id: str, walk: Listing, cids: list[str]) -> None:
    for page in walk.pages:
        ctx.expect("limit", len(page.get("cids")), at_most=_PAGE, on=page)
    _expect_once(ctx, walk)
    missing = [cid for cid in cids if cid not in walk.items]
    if missing and not (walk.ended or walk.repeated):
        ctx.unevaluated(id, "the account has too many blobs to walk in small pages")
    else:
        actual = f"{len(walk.pages)} pages without {', '.join(missing)}"
        ctx.judge(id, not missing, expected="every blob", actual=actual, on=walk.pages[-1])


def _expect_once(ctx: Context, walk: Listing) -> None:
    repeated = [cid for cid, times in Counter(map(str, walk.items)).items() if times > 1]
    actual = f"more than once: {', '.join(repeated)}"
    ctx.judge("once", not repeated, expected="each CID once", actual=actual, on=walk.pages[-1])


@check(
    "blob.hosted.pages",
    tier=1,
    rationale="Backups and migrations copy the blobs that are listed, and lose the rest.",
    expectations=[
        must(
            "same",
            "Small pages of listBlobs give the blobs that one large page does.",
            cites="XRPC-12",
        ),
        should("once", "A blob is listed once.", cites="BLOB-19"),
    ],
    requires=Needs(endpoints=[LIST_BLOBS]),
)
async def hosted_pages(ctx: Context) -> None:
    """An account's existing blobs are listed alike at different page sizes."""
    account = await ctx.use(hosted_with_blob)
    if not account.blobs:
        raise Skip("needs a hosted account with a blob: name one by handle or DID")

    async def read() -> tuple[Listing, Listing]:
        whole = await list_blobs(ctx, account.did, limit=10, max_pages=1)
        # Pages of one may all come empty, which is allowed, and shows nothing in a long list.
        limit = 1 if len(whole.items) < _WALKED else _PAGE
        return whole, await list_blobs(ctx, account.did, limit=limit, max_pages=_WALKED)

    (whole, walk), span = await read_live(ctx, account.did, read)
    _expect_once(ctx, whole)
    _expect_once(ctx, walk)
    later = await list_blobs(ctx, account.did, limit=10, max_pages=1) if span.moved else whole
    walked, listed, after = ([*dict.fromkeys(map(str, e.items))] for e in (walk, whole, later))
    ended = walk.ended or walk.repeated
    if (held := agrees_with(walked, ended=ended, before=listed, after=after)) is None:
        ctx.unevaluated("same", "the small pages brought too few blobs that stayed")
    else:
        ctx.judge("same", held, expected=str(listed), actual=str(walked), on=walk.pages[-1])
