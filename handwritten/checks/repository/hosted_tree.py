"""The signed tree of an account that is already there. A sample stands in for a large one."""

import asyncio
from dataclasses import dataclass

from atcontract.client.account import NAMESPACE
from atcontract.client.endpoints import (
    DESCRIBE_REPO,
    GET_BLOCKS,
    GET_LATEST_COMMIT,
    GET_PROOF,
    GET_REPO,
    LIST_RECORDS,
)
from atcontract.client.forms import CAR_TYPE
from atcontract.handwritten.checks.repository.integrity import (
    BLOCKS_SERVED,
    INTEGRITY,
    PROOFS,
    CarVerifier,
    expect_blocks,
    fetch_blocks,
    holds_block,
)
from atcontract.handwritten.kit.fixtures import Hosted, hosted, read_at_one_commit
from atcontract.handwritten.kit.reading import (
    OUTER_PATHS,
    fetch_export,
    fetch_proof,
    field_of,
    need_whole,
    path_of,
    small_hosted,
    some_path,
)
from atcontract.protocol.cid import Cid
from atcontract.protocol.repo import verify_repo
from atcontract.runner.dsl import Context, Exchange, Needs, Skip, check, must, should

_COLLECTIONS_SAMPLED = 4
_RECORDS_SAMPLED = 2
_CURRENT = must(
    "current",
    "A CAR's root is the commit that getLatestCommit names.",
    cites=["SYNC-05", "REPO-22"],
)


@dataclass(frozen=True)
class RecordSample:
    """A few records, and the commit that was the latest when they were listed."""

    cids: dict[str, object]
    head: object


async def take_sample(ctx: Context, account: Hosted) -> RecordSample:
    step = len(account.collections) // _COLLECTIONS_SAMPLED + 1
    params = {"repo": account.did, "limit": _RECORDS_SAMPLED}
    asks = [{**params, "collection": name} for name in account.collections[::step]]
    head, *pages = await asyncio.gather(
        ctx.xrpc.query(GET_LATEST_COMMIT, {"did": account.did}),
        *(ctx.xrpc.query(LIST_RECORDS, ask) for ask in asks),
    )
    lists = [page.get("records") for page in pages]
    items = [item for each in lists if isinstance(each, list) for item in each[:_RECORDS_SAMPLED]]
    cids = {
        path_of(field_of(item, "uri"), account.did, account.handle): field_of(item, "cid")
        for item in items
    }
    return RecordSample({p: cid for p, cid in cids.items() if p.count("/") == 1}, head.get("cid"))


async def _verifier(ctx: Context, account: Hosted) -> CarVerifier:
    def judged(collection: str) -> bool:
        return collection in account.collections or not collection.startswith(NAMESPACE)

    return await CarVerifier.of(ctx, account.did, judged)


def _expect_current(ctx: Context, root: Cid, sample: RecordSample, on: Exchange) -> None:
    if sample.head:
        ctx.expect("current", str(root), equals=sample.head, on=on)


@check(
    "repo.export.valid",
    tier=1,
    mode="readonly",
    rationale="Relays backfill from the export, and people move to another server with it.",
    expectations=[
        must("public", "An active account's export needs no credentials.", cites="SYNC-04"),
        must("media-type", f"An export is served as {CAR_TYPE}.", cites="REPO-21"),
        *INTEGRITY,
        _CURRENT,
        must("listed", "An export holds the records that listRecords shows.", cites="REPO-23"),
        must("described", "describeRepo lists exactly the export's collections.", cites="REPO-38"),
    ],
    requires=Needs(endpoints=[GET_REPO]),
)
async def export_valid(ctx: Context) -> None:
    """A hosted repository's export verifies, down to the bytes."""
    account = await ctx.use(small_hosted)

    async def read() -> tuple[Exchange, RecordSample, Exchange]:
        export = need_whole(await fetch_export(ctx.xrpc, account.did))
        describing = ctx.xrpc.query(DESCRIBE_REPO, {"repo": account.did})
        return export, *await asyncio.gather(take_sample(ctx, account), describing)

    reply, sample, described = await read_at_one_commit(ctx, account.did, read)
    if not ctx.expect_ok("public", reply):
        return
    ctx.expect("media-type", reply.media_type, equals=CAR_TYPE, on=reply)
    repo = await (await _verifier(ctx, account)).open(reply, whole=True)
    _expect_current(ctx, repo.commit.cid, sample, reply)
    for path, cid in sample.cids.items():
        found = repo.tree.records.get(path)
        ctx.expect("listed", found and str(found), equals=cid, on=reply, note=path)
    names = sorted(map(str, described.need(list, "collections")))
    held = sorted({path.partition("/")[0] for path in repo.tree.records})
    ctx.expect("described", names, equals=held, on=described)


@check(
    "repo.proof.valid",
    tier=1,
    mode="readonly",
    rationale="Proofs let a service trust one record, such as a lexicon, without the whole export.",
    expectations=[*PROOFS, _CURRENT],
    requires=Needs(endpoints=[GET_PROOF]),
)
async def proof_valid(ctx: Context) -> None:
    """Records of a hosted repository come with proofs, as does their absence."""
    account = await ctx.use(hosted)
    absent = [*OUTER_PATHS, *(f"{name}/{ctx.namespace}" for name in account.collections[:1])]

    async def read() -> tuple[RecordSample, dict[str, Exchange]]:
        sample = await take_sample(ctx, account)
        paths = [*sample.cids, *absent]
        replies = await asyncio.gather(*(fetch_proof(ctx.xrpc, account.did, p) for p in paths))
        return sample, dict(zip(paths, replies, strict=True))

    sample, replies = await read_at_one_commit(ctx, account.did, read)
    verifier = await _verifier(ctx, account)
    for path, reply in replies.items():
        if proven := await verifier.expect_proof(reply, path, sample.cids.get(path)):
            _expect_current(ctx, proven.commit.cid, sample, reply)


@check(
    "repo.blocks.served",
    tier=1,
    mode="readonly",
    rationale="A mirror fills the gaps in a partial tree by asking for the blocks it lacks.",
    expectations=[
        *BLOCKS_SERVED,
        should(
            "unknown",
            "A CID that names no block, or cannot be parsed, gets no block and no 5xx.",
            cites=f"lexicon:{GET_BLOCKS}#main",
        ),
    ],
    requires=Needs(endpoints=[GET_BLOCKS]),
)
async def blocks_served(ctx: Context) -> None:
    """getBlocks serves a hosted repository's commit, tree nodes and records."""
    account = await ctx.use(hosted)
    did, path = account.did, some_path(account)

    async def read() -> list[tuple[list[Cid], Exchange]]:
        sample, proof = await asyncio.gather(
            take_sample(ctx, account), fetch_proof(ctx.xrpc, did, path)
        )
        cids = [Cid.parse(str(cid)) for cid in (sample.head, *sample.cids.values()) if cid]
        with ctx.attempt():
            cids += verify_repo(proof.require().body, partial=True).tree.nodes
        if not cids:
            raise Skip("needs the CID of a block, from getLatestCommit or listRecords")
        # One CID is a list too, though it does not look like one in a query string.
        asks = [cids[:1], list(dict.fromkeys(cids))]
        return [(each, await fetch_blocks(ctx, did, each)) for each in asks]

    answers = await read_at_one_commit(ctx, did, read)
    for cids, reply in answers:
        expect_blocks(ctx, reply, cids)
    if answers[0][1].ok:
        unknown = Cid.for_cbor(ctx.namespace.encode())
        for text, note in ((str(unknown), "an unknown CID"), (str(unknown)[:30], "half a CID")):
            reply = await fetch_blocks(ctx, did, [text])
            held = reply.status < 500 and not holds_block(reply, unknown)
            expected = "a 4xx, or a CAR without it"
            ctx.judge("unknown", held, expected=expected, actual=reply.summary, note=note)
