"""One account's blobs as the public sees them."""

import asyncio
from collections.abc import Collection
from dataclasses import replace
from typing import Any

from atcontract.client.endpoints import DESCRIBE_SERVER, GET_BLOB, LIST_BLOBS, UPLOAD_BLOB
from atcontract.client.listing import Listing, read_listing
from atcontract.handwritten.kit.cases import CaseWriter
from atcontract.handwritten.kit.media import MediaFile, png
from atcontract.protocol.cid import Cid
from atcontract.runner.dsl import Account, Context, Exchange, Needs, Skip, must, should

UPLOADER = Needs(accounts=["alice"], endpoints=[UPLOAD_BLOB, GET_BLOB])
DISPOSABLE_UPLOADER = replace(UPLOADER, kind="disposable")
_MAX_REDIRECTS = 4
# How often a blob that should be gone is asked for again.
_REMOVAL_POLLS = 6

WITHIN_LIMIT = should(
    "within-limit",
    "A blob within describeServer's blobUploadLimit is not refused for its size.",
    cites=f"lexicon:{DESCRIBE_SERVER}#main",
    kind="blobUploadLimit is too high",
)
# What `expect_download` judges. Checks share the kinds, so that a report shows each fault once.
DOWNLOAD = [
    must("bytes", "A downloaded blob hashes to its CID.", cites="BLOB-18", kind="blob-bytes"),
    should("type", "getBlob's Content-Type suits the blob.", cites="BLOB-14", kind="blob-type"),
    should(
        "length",
        "getBlob's Content-Length is the blob's size.",
        cites="BLOB-15",
        kind="blob-length",
    ),
    must("policy", "getBlob sends a Content-Security-Policy.", cites="BLOB-21", kind="blob-policy"),
]


async def download(ctx: Context, did: str, cid: str, origin: str = "") -> Exchange:
    """The last answer, after any redirects, as to a CDN."""
    url = ctx.xrpc.url(f"{origin}/xrpc/{GET_BLOB}", {"did": did, "cid": cid})
    headers = {"Accept-Encoding": "identity", "Cache-Control": "no-cache"}
    return await ctx.xrpc.follow(url, _MAX_REDIRECTS, headers=headers, truncate=True)


def expect_download(ctx: Context, reply: Exchange, cid: str, case: str) -> None:
    """Judge a successful download by what holds for every blob."""
    if not reply.truncated:
        ctx.expect("bytes", str(Cid.for_raw(reply.body)), equals=cid, on=reply, note=case)
        # A proxy that compresses has its own length to give, or none.
        if reply.headers.get("Content-Encoding", "identity") == "identity":
            length = reply.headers.get("Content-Length")
            ctx.expect("length", length, equals=str(len(reply.body)), on=reply, note=case)
    concrete = (is_concrete, "one media type, with no wildcard")
    ctx.expect("type", reply.media_type or None, satisfies=concrete, on=reply, note=case)
    if reply.request.origin == ctx.origin:
        policy = reply.headers.get("Content-Security-Policy")
        wanted = (bool, "a policy, such as default-src 'none'; sandbox")
        ctx.expect("policy", policy, satisfies=wanted, on=reply, note=case)
    else:
        ctx.unevaluated("policy", "blobs come from another origin, where scripts cannot do harm")


def is_concrete(media_type: str) -> bool:
    return "/" in media_type and "*" not in media_type


async def list_blobs(ctx: Context, did: str, *, max_pages: int = 4, **params: Any) -> Listing:
    params = {"did": did, "limit": 1000, **params}
    return await read_listing(ctx.xrpc, LIST_BLOBS, params, "cids", max_pages=max_pages)


async def upload(account: Account, sample: MediaFile) -> dict[str, Any]:
    """The blob object of an upload that a check rests on."""
    reply = await account.upload(sample.data, sample.declared)
    reply.need(str, "blob", "ref", "$link")
    return reply.need(dict, "blob")


class BlobWriter(CaseWriter):
    """Also uploads small files, each known by the name of its case."""

    def __init__(self, ctx: Context, account: Account, collection: str | None = None) -> None:
        super().__init__(ctx, account, collection)
        self.blobs: dict[str, str] = {}

    async def try_upload(self, case: str, declared: str = "image/png") -> Exchange:
        return await self.account.upload(png(f"{self.collection} {case}").data, declared)

    async def upload(self, case: str, declared: str = "image/png") -> dict[str, Any]:
        reply = await self.try_upload(case, declared)
        self.blobs[case] = reply.need(str, "blob", "ref", "$link")
        return reply.need(dict, "blob")

    async def download(self, case: str) -> Exchange:
        return await download(self._ctx, self.did, self.blobs[case])

    async def expect_served(self, id: str, *cases: str) -> None:
        replies = await asyncio.gather(*map(self.download, cases))
        for case, reply in zip(cases, replies, strict=True):
            self._ctx.expect_ok(id, reply, note=case)

    async def expect_gone(self, id: str, case: str, control: Exchange) -> None:
        """Removal may be left to a background task, so it gets some sixty idle windows."""
        ctx = self._ctx
        reply = await self.download(case)
        for poll in range(_REMOVAL_POLLS):
            if reply.ok:
                await asyncio.sleep(ctx.settings.idle_window * 2**poll)
                reply = await self.download(case)
        if reply.ok and reply.request.origin != ctx.origin:
            raise Skip("the blob is still on another origin, which may be a cache")
        ctx.expect_refused(id, reply, control=control, note=case)

    async def expect_listing(
        self, listed: Collection[str] = (), unlisted: Collection[str] = ()
    ) -> None:
        """Judge the expectations `listed` and `unlisted`, each for the blobs of these cases."""
        ctx, wanted = self._ctx, {"listed": listed, "unlisted": unlisted}
        with ctx.attempt(*(id for id, cases in wanted.items() if cases)):
            listing = await list_blobs(ctx, self.did)
            for id, test in (("listed", "contains"), ("unlisted", "lacks")):
                for case in wanted[id]:
                    if self.blobs[case] in listing.items or listing.ended:
                        operand: dict[str, Any] = {test: self.blobs[case]}
                        ctx.expect(id, listing.items, **operand, on=listing.pages[0], note=case)
                    else:
                        ctx.unevaluated(id, "the listing did not end within four pages")
