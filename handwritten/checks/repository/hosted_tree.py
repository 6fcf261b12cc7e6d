"""The signed tree of an account that is already there. A sample stands in for a large one."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from tempfile import TemporaryFile
from typing import TypeVar

from atcontract.client.account import NAMESPACE
from atcontract.client.endpoints import DESCRIBE_REPO, GET_BLOCKS, GET_PROOF, GET_REPO, LIST_RECORDS
from atcontract.client.forms import CAR_TYPE
from atcontract.handwritten.checks.repository import repo_check
from atcontract.handwritten.checks.repository.integrity import (
    BLOCKS_SERVED,
    PROOFS,
    WHOLE_INTEGRITY,
    CarVerifier,
    expect_blocks,
    fetch_blocks,
    holds_block,
)
from atcontract.handwritten.kit.exports import download_export, exportable, repeats_itself
from atcontract.handwritten.kit.fixtures import Hosted, hosted, some_path
from atcontract.handwritten.kit.live import Span, latest_commit, read_live
from atcontract.handwritten.kit.reading import (
    OUTER_PATHS,
    fetch_proof,
    items_of,
    open_proof,
    path_of,
)
from atcontract.protocol.cid import Cid
from atcontract.protocol.commit import Commit
from atcontract.protocol.errors import ProtocolError
from atcontract.protocol.mst import prove
from atcontract.protocol.repo import verify_repo
from atcontract.protocol.syntax import is_nsid
from atcontract.runner.dsl import Context, Exchange, Needs, Skip, divergence, must, should

T = TypeVar("T")
_TRIES = 3
_COLLECTIONS_SAMPLED = 4
_RECORDS_SAMPLED = 2
_CURRENT = must(
    "current",
    "A CAR's root is the commit that getLatestCommit names.",
    cites=["SYNC-05", "REPO-22"],
)


# Record CIDs by path.
Sample = dict[str, object]


async def _list_some(ctx: Context, account: Hosted) -> Sample:
    """The newest records of a few collections, and the oldest of the first."""
    step = len(account.collections) // _COLLECTIONS_SAMPLED + 1
    params = {"repo": account.did, "limit": _RECORDS_SAMPLED}
    asks = [{**params, "collection": name} for name in account.collections[::step]]
    asks += [{**ask, "limit": 1, "reverse": True} for ask in asks[:1]]
    pages = await asyncio.gather(*(ctx.xrpc.query(LIST_RECORDS, ask) for ask in asks))
    items = (each for p in pages for each in items_of(p.get("records"), dict)[:_RECORDS_SAMPLED])
    cids = {path_of(e.get("uri"), account.did, account.handle): e.get("cid") for e in items}
    return {path: cid for path, cid in cids.items() if path.count("/") == 1}


async def read_sampled(
    ctx: Context, account: Hosted, read: Callable[[Sample], Awaitable[T]]
) -> tuple[T, Sample, Span]:
    """List a few records and `read` them. The sample that is returned has those that stayed."""

    async def list_and_read() -> tuple[Sample, T]:
        sample = await _list_some(ctx, account)
        return sample, await read(sample)

    (sample, value), span = await read_live(ctx, account.did, list_and_read)
    if span.moved:
        later = await _list_some(ctx, account)
        sample = {path: cid for path, cid in sample.items() if later.get(path) == cid}
    return value, sample, span


def still_there(sample: Sample, span: Span, absent: Callable[[str], bool]) -> Sample:
    """A busy owner may delete a record and put it back, so only the absence of all counts."""
    present = {path: cid for path, cid in sample.items() if not absent(path)}
    return present if span.moved and present else sample


async def _keeps_differing(ctx: Context, did: str, collection: str) -> bool:
    """Whether describeRepo contradicts the listings on both sides of it, time after time.

    A busy owner may empty a collection and fill it again, but not just then every time.
    """

    async def has_records() -> bool:
        params = {"repo": did, "collection": collection, "limit": 1}
        return bool((await ctx.xrpc.query(LIST_RECORDS, params)).get("records"))

    for _ in range(_TRIES):
        before = await has_records()
        described = await ctx.xrpc.query(DESCRIBE_REPO, {"repo": did})
        named = collection in described.need(list, "collections")
        if named == before or before != await has_records():
            return False
    return True


async def _verifier(ctx: Context, account: Hosted) -> CarVerifier:
    def judged(collection: str) -> bool:
        # Other checks send faulty writes meanwhile, some to collections that have no valid name.
        if ctx.settings.disposable_account and not is_nsid(collection):
            return False
        return collection in account.collections or not collection.startswith(NAMESPACE)

    return await CarVerifier.of(ctx, account.did, judged)


def _expect_current(ctx: Context, commit: Commit, span: Span, on: Exchange) -> None:
    if span.first:
        held, actual = span.admits(str(commit.cid), commit.rev), f"{commit.cid} at rev {commit.rev}"
        ctx.judge("current", held, expected=str(span), actual=actual, on=on)


@repo_check(
    "repo.export.valid",
    rationale="Relays backfill from the export, and people move to another server with it.",
    expectations=[
        must("public", "An active account's export needs no credentials.", cites="SYNC-04"),
        must("media-type", f"An export is served as {CAR_TYPE}.", cites="REPO-21"),
        *WHOLE_INTEGRITY,
        _CURRENT,
        must("listed", "An export holds the records that listRecords shows.", cites="REPO-23"),
        should("ends", "An export does not repeat itself without end.", cites="REPO-20"),
        must("described", "describeRepo lists exactly the export's collections.", cites="REPO-38"),
    ],
    requires=Needs(endpoints=[GET_REPO]),
)
async def export_valid(ctx: Context) -> None:
    """A hosted repository's export verifies, down to the bytes."""
    account = await ctx.use(exportable)
    with TemporaryFile() as file:

        async def read(_: Sample) -> tuple[Exchange, Exchange]:
            export = await download_export(ctx, account.did, file)
            return export, await ctx.xrpc.query(DESCRIBE_REPO, {"repo": account.did})

        try:
            (reply, described), sample, span = await read_sampled(ctx, account, read)
        except Skip:
            if repeats_itself(file):
                actual = "the same blocks again and again, up to the limit of a download"
                ctx.judge("ends", False, expected="each block once", actual=actual)
            raise
        if not ctx.expect_ok("public", reply):
            return
        ctx.holds("ends")
        ctx.expect("media-type", reply.media_type, equals=CAR_TYPE, on=reply)
        verifier = await _verifier(ctx, account)
        car, commit, contents = await verifier.open_file(reply, file)
        _expect_current(ctx, commit, span, reply)
        found = {path: prove(car.blocks, commit.data, path).record for path in sample}
    sample = still_there(sample, span, lambda path: found[path] is None)
    for path, cid in sample.items():
        ctx.expect("listed", found[path] and str(found[path]), equals=cid, on=reply, note=path)
    names = sorted(filter(verifier.judged, map(str, described.need(list, "collections"))))
    held = sorted(filter(verifier.judged, contents.collections))
    if span.moved:
        differing = sorted(set(names) ^ set(held))
        lasting = [n for n in differing[:_TRIES] if await _keeps_differing(ctx, account.did, n)]
        passing = set(differing) - set(lasting)
        names, held = ([name for name in each if name not in passing] for each in (names, held))
    ctx.expect("described", names, equals=held, on=described)


@repo_check(
    "repo.proof.valid",
    rationale="Proofs let a service trust one record, such as a lexicon, without the whole export.",
    expectations=[*PROOFS, _CURRENT],
    requires=Needs(endpoints=[GET_PROOF]),
)
async def proof_valid(ctx: Context) -> None:
    """Records of a hosted repository come with proofs, as does their absence."""
    account = await ctx.use(hosted)
    absent = [*OUTER_PATHS, *(f"{name}/{ctx.namespace}" for name in account.collections[:1])]

    async def read(sample: Sample) -> dict[str, Exchange]:
        paths = [*sample, *absent]
        replies = await asyncio.gather(*(fetch_proof(ctx.xrpc, account.did, p) for p in paths))
        return dict(zip(paths, replies, strict=True))

    replies, sample, span = await read_sampled(ctx, account, read)
    sample = still_there(sample, span, lambda path: _shows_nothing(replies[path], account, path))
    verifier = await _verifier(ctx, account)
    for path in (*sample, *absent):
        if proven := await verifier.expect_proof(replies[path], path, sample.get(path)):
            _expect_current(ctx, proven.commit, span, replies[path])


def _shows_nothing(proof: Exchange, account: Hosted, path: str) -> bool:
    with suppress(ProtocolError):
        return open_proof(proof.body, account.did, path).cid is None
    return proof.error == "RecordNotFound"


@repo_check(
    "repo.blocks.served",
    rationale="A mirror fills the gaps in a partial tree by asking for the blocks it lacks.",
    expectations=[
        *BLOCKS_SERVED,
        should(
            "unknown",
            "A CID that names no block, or cannot be parsed, gets no block and no 5xx.",
            cites=f"lexicon:{GET_BLOCKS}#main",
        ),
        divergence(
            "partial",
            "A list that names an absent block is refused, rather than answered in part.",
            cites="reference:absent-block",
        ),
    ],
    requires=Needs(endpoints=[GET_BLOCKS]),
)
async def blocks_served(ctx: Context) -> None:
    """getBlocks serves a hosted repository's commit, tree nodes and records."""
    account = await ctx.use(hosted)
    did, path = account.did, some_path(account)

    async def ask(cids: list[Cid]) -> list[tuple[list[Cid], Exchange]]:
        if not cids:
            raise Skip("needs the CID of a block, from a proof, getLatestCommit or listRecords")
        # One CID is a list too, though it does not look like one in a query string.
        asks = [cids[:1], list(dict.fromkeys(cids))]
        return [(each, await fetch_blocks(ctx, did, each)) for each in asks]

    async def read(sample: Sample) -> list[tuple[list[Cid], Exchange]]:
        head, proof = await asyncio.gather(
            latest_commit(ctx.xrpc, did), fetch_proof(ctx.xrpc, did, path)
        )
        cids = [Cid.parse(str(cid)) for cid in (head and head[0], *sample.values()) if cid]
        with ctx.attempt():
            cids += verify_repo(proof.require().body, partial=True).tree.nodes
        return await ask(cids)

    answers, sample, span = await read_sampled(ctx, account, read)
    # Each of the owner's writes frees a commit and some tree nodes, so records have to do.
    records = [Cid.parse(str(cid)) for cid in sample.values() if cid]
    for start in range(len(records) if span.moved else 0):
        if all(reply.ok for _, reply in answers):
            break
        answers = await ask(records[start : start + 2])
    for cids, reply in answers:
        expect_blocks(ctx, reply, cids)
    (known, *_), control = answers[0]
    if control.ok:
        unknown = Cid.for_cbor(ctx.namespace.encode())
        mixed, malformed = await asyncio.gather(
            fetch_blocks(ctx, did, [known, unknown]), fetch_blocks(ctx, did, [str(unknown)[:30]])
        )
        for reply, note in ((mixed, "an unknown CID"), (malformed, "half a CID")):
            held = reply.status < 500 and not holds_block(reply, unknown)
            expected, actual = "a 4xx, or a CAR without it", reply.summary
            ctx.judge("unknown", held, expected=expected, actual=actual, on=reply, note=note)
        if mixed.status < 500:
            ctx.expect_refused("partial", mixed, control=control)
