"""Every public way to an account's content, read before and after its status changes."""

import asyncio
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from atcontract.client.account import Written
from atcontract.client.forms import OPAQUE
from atcontract.handwritten.kit.blobs import download
from atcontract.handwritten.kit.sessions import unique_text
from atcontract.runner.dsl import Account, Context, Exchange

CONTENT = "the content"


class PublicRead(NamedTuple):
    """One request with which anyone can get at an account's content."""

    # The expectation under which it is refused.
    hidden: str
    method: str
    params: dict[str, Any]
    # What an answer holds if it gives the content away. Empty where any success does.
    marker: str = ""

    async def send(self, ctx: Context) -> Exchange:
        if self.method == "sync.getBlob":
            return await download(ctx, **self.params)
        return await ctx.xrpc.query(f"com.atproto.{self.method}", self.params)

    def result(self, reply: Exchange) -> str:
        if not reply.ok:
            return reply.summary
        return CONTENT if self.marker.encode() in reply.body else "an answer without the content"


@dataclass
class PublishedSample:
    """A record and a blob on an account, and the reads that were seen to show them."""

    account: Account
    record: Written
    # The blob's content, which the record holds too.
    text: str
    reads: list[PublicRead] = field(default_factory=list)

    async def read(self, ctx: Context, *methods: str) -> list[tuple[PublicRead, Exchange]]:
        """By these methods, or by all."""
        reads = [read for read in self.reads if read.method in methods or not methods]
        replies = await asyncio.gather(*(read.send(ctx) for read in reads))
        return list(zip(reads, replies, strict=True))


async def publish_sample(ctx: Context, account: Account, *methods: str) -> PublishedSample:
    """To be read by these methods, or by all."""
    text = unique_text()
    upload = await account.upload(text.encode(), OPAQUE)
    value = {"text": text, "file": upload.get("blob")} if upload.ok else {"text": text}
    sample = PublishedSample(account, await account.write(value, collection=ctx.collection()), text)
    sample.reads = _public_reads(sample, upload.get("blob", "ref", "$link"))
    sample.reads = [
        read for read, reply in await sample.read(ctx, *methods) if read.result(reply) == CONTENT
    ]
    return sample


def _public_reads(sample: PublishedSample, blob: object) -> list[PublicRead]:
    account, record, text = sample.account, sample.record, sample.text
    did, repo = {"did": account.did}, {"repo": account.did}
    path = {"collection": record.collection, "rkey": record.rkey}
    reads = [
        PublicRead("export-hidden", "sync.getBlocks", {**did, "cids": [record.cid]}, text),
        PublicRead("records-hidden", "sync.getRecord", {**did, **path}, text),
        PublicRead("records-hidden", "repo.getRecord", {**repo, **path}, text),
        PublicRead("records-hidden", "repo.getRecord", {"repo": account.handle, **path}, text),
        PublicRead(
            "records-hidden", "repo.listRecords", {**repo, "collection": record.collection}, text
        ),
        PublicRead("head-hidden", "sync.getLatestCommit", did),
        PublicRead("head-hidden", "sync.getHead", did),
    ]
    if account.created:
        reads += [
            PublicRead("export-hidden", method, did, text)
            for method in ("sync.getRepo", "sync.getCheckout")
        ]
    else:
        # The whole of a supplied repository may be too much to fetch.
        reads.append(PublicRead("export-hidden", "sync.getRepo", {**did, "since": record.rev}))
    if isinstance(blob, str):
        reads += [
            PublicRead("blobs-hidden", "sync.getBlob", {**did, "cid": blob}, text),
            PublicRead("blobs-hidden", "sync.listBlobs", did, blob),
        ]
    return reads
