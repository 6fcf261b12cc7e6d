"""Every public way to an account's content, read before and after its status changes."""

import asyncio
import secrets
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from atcontract.client.account import Written
from atcontract.client.endpoints import LIST_REPOS
from atcontract.client.event import Event
from atcontract.client.forms import OPAQUE, batch_write
from atcontract.client.listing import read_listing
from atcontract.handwritten.kit.accounts import repo_status
from atcontract.handwritten.kit.blobs import download
from atcontract.handwritten.kit.sessions import unique_text
from atcontract.runner.dsl import Account, Context, Exchange, divergence, must, should

from ._events import AccountEvents, is_active
from ._shared import lexicon

HIDDEN = [
    should(
        "export-hidden", "An inactive account's export and blocks are not served.", cites="ACCT-03"
    ),
    should(
        "records-hidden",
        "An inactive account's records and their proofs are not served.",
        cites="ACCT-04",
    ),
    should(
        "blobs-hidden",
        "An inactive account's blobs are not served or listed.",
        cites=["BLOB-16", "BLOB-17"],
    ),
    divergence(
        "head-hidden",
        "An inactive account's latest commit is not served.",
        cites="reference:inactive-head",
    ),
    should(
        "error-name",
        "The sync methods refuse an inactive account with the error declared for its status.",
        cites=lexicon("sync.getRepo"),
    ),
    must(
        "reported-inactive",
        "getRepoStatus calls no deactivated, deleted or taken-down account active.",
        cites="ACCT-02",
    ),
    should(
        "listed-inactive",
        "listRepos leaves an inactive account out, or calls it inactive.",
        cites="ACCT-02",
    ),
    should(
        "status-name", "Any status given for an inactive account is the right one.", cites="ACCT-01"
    ),
    should(
        "announced",
        "An #account event announces that an account has become inactive.",
        cites=["ACCT-05", "ACCT-11", "ACCT-13"],
    ),
]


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

    def shows(self, reply: Exchange) -> bool:
        return reply.ok and self.marker.encode() in reply.body


@dataclass
class PublishedSample:
    """A record and a blob on an account, and the reads that were seen to show them."""

    account: Account
    record: Written
    # The blob's content, which the record holds too.
    text: str
    shown: list[PublicRead] = field(default_factory=list)

    def showing(self, *methods: str) -> list[PublicRead]:
        return [read for read in self.shown if read.method in methods]


async def _send_all(ctx: Context, reads: list[PublicRead]) -> list[tuple[PublicRead, Exchange]]:
    replies = await asyncio.gather(*(read.send(ctx) for read in reads))
    return list(zip(reads, replies, strict=True))


async def publish_sample(ctx: Context, account: Account) -> PublishedSample:
    text = unique_text()
    upload = await account.upload(text.encode(), OPAQUE)
    value = {"text": text, "file": upload.get("blob")} if upload.ok else {"text": text}
    record = await account.write(value, collection=ctx.collection())
    sample = PublishedSample(account, record, text)
    replies = await _send_all(ctx, _public_reads(sample, upload.get("blob", "ref", "$link")))
    sample.shown = [read for read, reply in replies if read.shows(reply)]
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


class InactiveState(NamedTuple):
    """The statuses and error names that fit one reason for being inactive."""

    statuses: Collection[str]
    errors: Collection[str]


DEACTIVATED = InactiveState(["deactivated"], ["RepoDeactivated"])
TAKEN_DOWN = InactiveState(["takendown", "suspended"], ["RepoTakendown", "RepoSuspended"])
DELETED = InactiveState(
    ["deleted"], ["RepoNotFound", "BlobNotFound", "BlockNotFound", "RecordNotFound"]
)


async def expect_hidden(
    ctx: Context, sample: PublishedSample, state: InactiveState, watch: AccountEvents
) -> Event | None:
    """Judge all of `HIDDEN`. Returns the event that announced the state."""
    await ctx.gather(
        _expect_unserved(ctx, sample, state), _expect_reported(ctx, sample.account.did, state)
    )
    event = await watch.expect("announced", "#account with active false", is_active(False))
    if event:
        status, on = event.payload.get("status"), event.handshake
        ctx.expect("status-name", status, one_of=[*state.statuses, None], on=on, note="in #account")
    return event


async def _expect_unserved(ctx: Context, sample: PublishedSample, state: InactiveState) -> None:
    for read, reply in await _send_all(ctx, sample.shown):
        _expect_not_shown(ctx, read.hidden, read, reply)
        if read.method.startswith("sync.") and read.method != "sync.getCheckout" and reply.error:
            ctx.expect("error-name", reply.error, one_of=state.errors, on=reply, note=read.method)


async def expect_not_shown(ctx: Context, id: str, reads: list[PublicRead]) -> None:
    for read, reply in await _send_all(ctx, reads):
        _expect_not_shown(ctx, id, read, reply)


def _expect_not_shown(ctx: Context, id: str, read: PublicRead, reply: Exchange) -> None:
    hidden = not read.shows(reply)
    ctx.judge(id, hidden, expected="a refusal", actual="the content", on=reply, note=read.method)


async def _expect_reported(ctx: Context, did: str, state: InactiveState) -> None:
    def judge(id: str, entry: Any, on: Exchange) -> None:
        if entry is None:
            ctx.holds(id)
        elif ctx.expect(id, entry.get("active"), equals=False, on=on):
            ctx.expect("status-name", entry.get("status"), one_of=[*state.statuses, None], on=on)

    with ctx.attempt("reported-inactive"):
        status = await repo_status(ctx, did)
        await ctx.need_served(status)
        if not (unknown := status.error == "RepoNotFound"):
            ctx.expect_ok("status-name", status, note="getRepoStatus")
        judge("reported-inactive", None if unknown else status.need(dict), status)
    with ctx.attempt("listed-inactive"):
        listing = await read_listing(ctx.xrpc, LIST_REPOS, {"limit": 1000}, "repos", max_pages=2)
        repos = [repo for repo in listing.items if isinstance(repo, dict)]
        listed = next((repo for repo in repos if repo.get("did") == did), None)
        if listed is None and not listing.ended:
            ctx.unevaluated("listed-inactive", "the account is not on the first pages of listRepos")
        else:
            judge("listed-inactive", listed, listing.pages[0])


async def expect_shown(ctx: Context, id: str, reads: list[PublicRead]) -> None:
    for read, reply in await _send_all(ctx, reads):
        actual = "an answer without it" if reply.ok else reply.summary
        shown = read.shows(reply)
        ctx.judge(id, shown, expected="the content", actual=actual, on=reply, note=read.method)


async def try_writes(account: Account, collection: str) -> dict[str, Exchange]:
    """One write by each method, away from the sample record. They can be repeated."""
    record = {"$type": collection, "text": secrets.token_hex(4)}
    inputs: dict[str, dict[str, Any]] = {
        "deleteRecord": {"collection": collection, "rkey": "spare"},
        "putRecord": {"collection": collection, "rkey": "spare", "record": record},
        "createRecord": {"collection": collection, "record": record},
        "applyWrites": {"writes": [batch_write("create", collection, value=record)]},
    }
    return {method: await account.repo(method, **fields) for method, fields in inputs.items()}
