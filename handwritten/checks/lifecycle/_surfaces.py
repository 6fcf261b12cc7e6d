"""Every public way to an account's content, read before and after its status changes."""

import asyncio
import secrets
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from atcontract.client.account import Written
from atcontract.client.endpoints import GET_REPO_STATUS, LIST_REPOS
from atcontract.client.event import Event
from atcontract.client.forms import OPAQUE, batch_write
from atcontract.client.listing import read_listing
from atcontract.handwritten.checks.lifecycle._watch import Watch, is_active
from atcontract.handwritten.kit.blobs import download
from atcontract.handwritten.kit.lifecycle import lexicon
from atcontract.runner.dsl import Account, Context, Exchange, divergence, must, should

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


class Surface(NamedTuple):
    # The expectation that hides it.
    hidden: str
    method: str
    params: dict[str, Any]
    # What an answer holds if it gives the content away. Empty where any success does.
    telltale: str = ""

    async def read(self, ctx: Context) -> Exchange:
        if self.method == "sync.getBlob":
            return await download(ctx, **self.params)
        return await ctx.xrpc.query(f"com.atproto.{self.method}", self.params)

    def shows(self, reply: Exchange) -> bool:
        return reply.ok and self.telltale.encode() in reply.body


@dataclass
class Stock:
    """A record and a blob on an account, and the surfaces that were seen to show them."""

    account: Account
    record: Written
    # The blob's content, which the record holds too.
    text: str
    shown: list[Surface] = field(default_factory=list)

    async def read(self, ctx: Context, surfaces: list[Surface]) -> list[tuple[Surface, Exchange]]:
        replies = await asyncio.gather(*(surface.read(ctx) for surface in surfaces))
        return list(zip(surfaces, replies, strict=True))

    def showing(self, *methods: str) -> list[Surface]:
        return [surface for surface in self.shown if surface.method in methods]


async def stock(ctx: Context, account: Account) -> Stock:
    text = f"atcontract {secrets.token_hex(8)}"
    upload = await account.upload(text.encode(), OPAQUE)
    value = {"text": text, "file": upload.get("blob")} if upload.ok else {"text": text}
    record = await account.write(value, collection=ctx.collection())
    stocked = Stock(account, record, text)
    replies = await stocked.read(ctx, _surfaces(stocked, upload.get("blob", "ref", "$link")))
    stocked.shown = [surface for surface, reply in replies if surface.shows(reply)]
    return stocked


def _surfaces(stocked: Stock, blob: object) -> list[Surface]:
    account, record, text = stocked.account, stocked.record, stocked.text
    did, repo = {"did": account.did}, {"repo": account.did}
    path = {"collection": record.collection, "rkey": record.rkey}
    surfaces = [
        Surface("export-hidden", "sync.getBlocks", {**did, "cids": [record.cid]}, text),
        Surface("records-hidden", "sync.getRecord", {**did, **path}, text),
        Surface("records-hidden", "repo.getRecord", {**repo, **path}, text),
        Surface("records-hidden", "repo.getRecord", {"repo": account.handle, **path}, text),
        Surface(
            "records-hidden", "repo.listRecords", {**repo, "collection": record.collection}, text
        ),
        Surface("head-hidden", "sync.getLatestCommit", did),
    ]
    if account.created:
        surfaces += [
            Surface("export-hidden", method, did, text)
            for method in ("sync.getRepo", "sync.getCheckout")
        ]
    else:
        # The whole of a supplied repository may be too much to fetch.
        surfaces.append(Surface("export-hidden", "sync.getRepo", {**did, "since": record.rev}))
    if isinstance(blob, str):
        surfaces += [
            Surface("blobs-hidden", "sync.getBlob", {**did, "cid": blob}, text),
            Surface("blobs-hidden", "sync.listBlobs", did, blob),
        ]
    return surfaces


class State(NamedTuple):
    statuses: Collection[str]
    errors: Collection[str]


DEACTIVATED = State(["deactivated"], ["RepoDeactivated"])
TAKEN_DOWN = State(["takendown", "suspended"], ["RepoTakendown", "RepoSuspended"])
DELETED = State(["deleted"], ["RepoNotFound", "BlobNotFound", "BlockNotFound", "RecordNotFound"])


async def expect_hidden(ctx: Context, stocked: Stock, state: State, watch: Watch) -> Event | None:
    """Judge all of `HIDDEN`. Returns the event that announced the state."""
    await ctx.gather(
        _expect_unserved(ctx, stocked, state), _expect_reported(ctx, stocked.account.did, state)
    )
    event = await watch.expect("announced", "#account with active false", is_active(False))
    if event:
        status, on = event.payload.get("status"), event.handshake
        ctx.expect("status-name", status, one_of=[*state.statuses, None], on=on, note="in #account")
    return event


async def _expect_unserved(ctx: Context, stocked: Stock, state: State) -> None:
    for surface, reply in await stocked.read(ctx, stocked.shown):
        hidden, method = not surface.shows(reply), surface.method
        ctx.judge(
            surface.hidden,
            hidden,
            expected="a refusal",
            actual="the content",
            on=reply,
            note=method,
        )
        declares_errors = method.startswith("sync.") and method != "sync.getCheckout"
        if declares_errors and reply.error:
            ctx.expect("error-name", reply.error, one_of=state.errors, on=reply, note=method)


async def _expect_reported(ctx: Context, did: str, state: State) -> None:
    def judge(id: str, entry: Any, on: Exchange) -> None:
        if entry is None:
            ctx.holds(id)
        elif ctx.expect(id, entry.get("active"), equals=False, on=on):
            ctx.expect("status-name", entry.get("status"), one_of=[*state.statuses, None], on=on)

    with ctx.attempt("reported-inactive"):
        status = await ctx.xrpc.query(GET_REPO_STATUS, {"did": did})
        unknown = status.error == "RepoNotFound"
        judge("reported-inactive", None if unknown else status.need(dict), status)
    with ctx.attempt("listed-inactive"):
        nsid = LIST_REPOS
        listing = await read_listing(ctx.xrpc, nsid, {"limit": 1000}, "repos", max_pages=2)
        repos = [repo for repo in listing.items if isinstance(repo, dict)]
        listed = next((repo for repo in repos if repo.get("did") == did), None)
        if listed is None and not listing.ended:
            ctx.unevaluated("listed-inactive", "the account is not on the first pages of listRepos")
        else:
            judge("listed-inactive", listed, listing.pages[0])


async def expect_shown(ctx: Context, id: str, stocked: Stock, surfaces: list[Surface]) -> None:
    for surface, reply in await stocked.read(ctx, surfaces):
        actual = "an answer without it" if reply.ok else reply.summary
        shown = surface.shows(reply)
        ctx.judge(id, shown, expected="the content", actual=actual, on=reply, note=surface.method)


async def try_writes(account: Account, collection: str) -> dict[str, Exchange]:
    """One write by each method, away from the stocked record. They can be repeated."""
    record = {"$type": collection, "text": secrets.token_hex(4)}
    inputs: dict[str, dict[str, Any]] = {
        "deleteRecord": {"collection": collection, "rkey": "spare"},
        "putRecord": {"collection": collection, "rkey": "spare", "record": record},
        "createRecord": {"collection": collection, "record": record},
        "applyWrites": {"writes": [batch_write("create", collection, value=record)]},
    }
    return {method: await account.repo(method, **fields) for method, fields in inputs.items()}
