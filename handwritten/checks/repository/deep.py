"""Proofs, blocks and exports of trees that we built: a deep one, and an empty one."""

import asyncio

from atcontract.client.endpoints import (
    CREATE_RECORD,
    DESCRIBE_REPO,
    GET_BLOCKS,
    GET_PROOF,
    GET_REPO,
)
from atcontract.handwritten.checks.repository import repo_check
from atcontract.handwritten.checks.repository.integrity import (
    BLOCKS_SERVED,
    PROOFS,
    WHOLE_INTEGRITY,
    CarVerifier,
    expect_blocks,
    fetch_blocks,
)
from atcontract.handwritten.kit.cases import DISPOSABLE
from atcontract.handwritten.kit.live import read_live
from atcontract.handwritten.kit.readback import compare_export, expect_agrees, export_of
from atcontract.handwritten.kit.reading import OUTER_PATHS, fetch_export, fetch_proof
from atcontract.handwritten.kit.writer import Writer, key_in_layer, open_writer
from atcontract.protocol.cid import Cid
from atcontract.protocol.mst_build import build_tree
from atcontract.protocol.repo import verify_repo
from atcontract.runner.dsl import Context, Exchange, Needs, Skip, fixture, must

_LAYERS = range(5)
# With a key for each layer, two more than the largest page.
_PLAIN_RECORDS = 97
# Byte order, numeric order and a database's collation all sort these differently.
_AWKWARD_KEYS = ("10", "9", "Zed", "a", "a-b", "a_a", "a.")
# Some query parsers turn a longer list than 20 into something else.
_BLOCKS_ASKED = 30


@fixture(DISPOSABLE)
async def deep_tree(ctx: Context) -> Writer:
    """A large collection five layers deep, a small one, and two whose names extend the small's."""
    large, small = ctx.collection("large"), ctx.collection("small")
    writer = Writer(await ctx.account("alice"), large, small, f"{small}er", f"{small}.part")
    plan = writer.plan
    writes = [plan("create", f"key{number:02}") for number in range(_PLAIN_RECORDS)]
    writes += [plan("create", _layered_key(large, layer)) for layer in _LAYERS]
    writes += [plan("create", rkey, small) for rkey in _AWKWARD_KEYS]
    writes += [plan("create", "a", name) for name in writer.collections[2:]]
    # The order of writing is then neither that of the keys nor its reverse.
    ctx.random.shuffle(writes)
    for batch in (writes[::2], writes[1::2]):
        await writer.prepare(*batch)
    return writer


def _layered_key(collection: str, layer: int) -> str:
    return key_in_layer(collection, layer, f"key{layer * 20 + 5:02}")


@repo_check(
    "repo.proof.deep",
    mode="mutate",
    rationale="A proof that is right for a tree of one node can lack the nodes of a deeper one.",
    expectations=PROOFS,
    requires=Needs(endpoints=[GET_PROOF]),
)
async def proof_deep(ctx: Context) -> None:
    """Proofs hold at every layer of a deep tree."""
    writer = await ctx.use(deep_tree)
    did, large, cids = writer.did, writer.collection, writer.cids()
    layered = [f"{large}/{_layered_key(large, layer)}" for layer in _LAYERS]
    present = [*layered, min(cids), max(cids), f"{writer.collections[1]}/a"]
    # Beside the highest key, a search runs down the edge of a subtree to the very bottom.
    top = layered[-1]
    absent = [f"{top}.", top.rpartition("-")[0] + "-", f"{layered[1]}.", f"{large}/key"]
    # A proof for a key of a high layer may stop there, with nodes still below it.
    absent.append(f"{large}/{key_in_layer(large, _LAYERS[-2], 'key50')}")
    paths = [*present, *absent]
    async with ctx.pause_writes(did):
        replies = await asyncio.gather(*(fetch_proof(ctx.xrpc, did, path) for path in paths))
    verifier = await CarVerifier.of_writes(ctx, writer)
    for path, reply in zip(paths, replies, strict=True):
        await verifier.expect_proof(reply, path, cids.get(path))


@repo_check(
    "repo.blocks.many",
    mode="mutate",
    rationale="Mirrors ask for blocks by the dozen, and query parsers often cap a list at twenty.",
    expectations=BLOCKS_SERVED,
    requires=Needs(endpoints=[GET_BLOCKS]),
)
async def blocks_many(ctx: Context) -> None:
    """getBlocks serves a few dozen records and tree nodes at once."""
    writer = await ctx.use(deep_tree)
    did = writer.did

    async def read() -> tuple[list[Cid], Exchange]:
        cids = [draft.link for draft in writer.stored.values()]
        with ctx.attempt():
            proof = (await fetch_proof(ctx.xrpc, did, min(writer.stored))).require()
            cids[:0] = verify_repo(proof.body, partial=True).tree.nodes
        return cids[:_BLOCKS_ASKED], await fetch_blocks(ctx, did, cids[:_BLOCKS_ASKED])

    (cids, reply), span = await read_live(ctx, did, read)
    if span.moved:
        # A write by the account's owner frees tree nodes, but none of our records.
        cids = [draft.link for draft in writer.stored.values()][:_BLOCKS_ASKED]
        reply = await fetch_blocks(ctx, did, cids)
    expect_blocks(ctx, reply, cids)


@repo_check(
    "repo.export.deep",
    mode="mutate",
    rationale="A tree with the right records in the wrong shape cannot be updated by anyone else.",
    expectations=[
        *WHOLE_INTEGRITY,
        must("export", "The export holds exactly the records written.", cites="REPO-23"),
    ],
    requires=Needs(endpoints=[GET_REPO]),
)
async def export_deep(ctx: Context) -> None:
    """The export of a deep tree verifies, and holds what was written."""
    writer = await ctx.use(deep_tree)
    # A write during the download could free blocks that it has yet to send.
    async with ctx.pause_writes(writer.did):
        reply = await export_of(writer)
    verifier = await CarVerifier.of_writes(ctx, writer)
    repo = await verifier.open(reply, whole=True)
    expect_agrees(
        ctx, "export", compare_export(writer, repo.tree, reply), "after two large batches"
    )


@repo_check(
    "repo.export.empty",
    rationale="Every account starts empty, and a tree that loses its top keys has to shrink.",
    expectations=[
        must("served", "A repository with no records can be exported.", cites="SYNC-04"),
        *PROOFS,
        must(
            "root",
            "A tree's root is the one that its records alone give.",
            cites=["REPO-16", "REPO-17"],
        ),
        must("no-collections", "With no records, describeRepo lists [].", cites="REPO-38"),
    ],
    requires=Needs(accounts=["alice"], kind="fresh", endpoints=[GET_REPO, CREATE_RECORD]),
)
async def export_empty(ctx: Context) -> None:
    """A repository is valid when it is new, and again when it has been emptied."""
    writer = await open_writer(ctx)
    did, (collection,) = writer.did, writer.collections
    verifier = await CarVerifier.of_writes(ctx, writer)

    async def expect_tree(note: str) -> None:
        reply = await fetch_export(ctx.xrpc, did)
        if ctx.expect_ok("served", reply, note=note):
            tree = (await verifier.open(reply, whole=True)).tree
            if any(not path.startswith(collection) for path in tree.records):
                raise Skip("needs an empty repository, but the server puts records in a new one")
            root, _ = build_tree({path: draft.link for path, draft in writer.stored.items()})
            ctx.expect("root", tree.root, equals=root, on=reply, note=note)

    async def expect_empty(note: str) -> None:
        await expect_tree(note)
        await verifier.expect_proof(
            await fetch_proof(ctx.xrpc, did, OUTER_PATHS[0]), OUTER_PATHS[0]
        )
        described = await ctx.xrpc.query(DESCRIBE_REPO, {"repo": did})
        if described.ok:
            ctx.expect("no-collections", described.get("collections"), equals=[], note=note)

    await expect_empty("a new account")
    # The high key splits a node through two layers with no keys, and its removal joins it again.
    left, high, right = (key_in_layer(collection, *key) for key in ((0, "a"), (3, "b"), (0, "c")))
    await writer.prepare(writer.plan("create", left), writer.plan("create", right))
    await writer.prepare(write := writer.plan("create", high))
    await expect_tree("after a key three layers above the root was added")
    await verifier.expect_proof(await fetch_proof(ctx.xrpc, did, write.path), write.path, write.cid)
    await writer.prepare(writer.plan("delete", high))
    await expect_tree("after the root's only key was deleted")
    await writer.prepare(writer.plan("delete", left), writer.plan("delete", right))
    await expect_empty("after every record was deleted")
