"""What a #commit or #sync carries: its blocks, and the proof that its ops are the whole change."""

from atcontract.client.event import Event
from atcontract.handwritten.checks.firehose.rules import event_check
from atcontract.handwritten.kit.events import LIMITS, EventContext, has_blocks, within_limits
from atcontract.protocol.cid import Cid
from atcontract.protocol.errors import ProtocolError
from atcontract.protocol.mst import verify_tree
from atcontract.protocol.mst_build import Op, invert_ops
from atcontract.runner.dsl import must, should

_WELL_FORMED = must(
    "commit-object",
    "An event's commit is well formed, and is its account's.",
    cites=["REPO-02", "REPO-03", "REPO-04", "REPO-05", "REPO-06", "REPO-07"],
)


@event_check(
    "firehose.commit.blocks",
    rationale="Consumers take the signed commit and the records from the event itself, and reject "
    "an event whose fields disagree with what was signed.",
    expectations=[
        must("car", "A #commit's blocks are a CAR, and match their CIDs.", cites="SYNC-17"),
        must("root", "A #commit's CAR has the event's commit as its first root.", cites="SYNC-17"),
        _WELL_FORMED,
        must("rev", "An event's rev is that of its signed commit.", cites="SYNC-16"),
        must("created-records", "A #commit holds each record that it creates.", cites="REPO-28"),
        should("updated-records", "A #commit holds each record that it updates.", cites="REPO-29"),
        should("no-old-records", "A #commit omits deleted and replaced records.", cites="REPO-30"),
    ],
)
def commit_blocks(ctx: EventContext, event: Event) -> None:
    """A #commit carries its commit and its records."""
    if not has_blocks(event, "#commit"):
        return
    _expect_commit(ctx, event, event.get("commit", Cid))
    if event.repeats_a_path:
        return
    blocks, current = event.car.blocks, [op.get("cid") for op in event.ops]
    for op in event.ops:
        action, cid, prev, path = map(op.get, ("action", "cid", "prev", "path"))
        if isinstance(cid, Cid) and action in ("create", "update") and cid != prev:
            ctx.judge(f"{action}d-records", cid in blocks, f"{cid}, for {path}", "no such block")
        if isinstance(prev, Cid) and prev not in current:
            ctx.judge("no-old-records", prev not in blocks, "no old block", f"{prev}, of {path}")


def _expect_commit(ctx: EventContext, event: Event, named: Cid | None) -> None:
    with ctx.verifying("car"):
        car = event.car
    if named and not ctx.expect("root", car.roots[:1], "the first root", equals=[named]):
        return
    included = car.roots and car.root in car.blocks
    if not ctx.judge("root", included, "the commit's block", "no block for the first root"):
        return
    with ctx.verifying("commit-object"):
        commit = event.commit
    if event.did:
        ctx.expect("commit-object", commit.did, "the signed did", equals=event.did)
    if event.rev:
        ctx.expect("rev", event.rev, "the rev", equals=commit.rev)


@event_check(
    "firehose.sync.blocks",
    rationale="A #sync resets what consumers hold for an account, so they verify it like a commit.",
    expectations=[
        must("car", "A #sync's blocks are a CAR, and match their CIDs.", cites="SYNC-31"),
        must("root", "A #sync's CAR holds the block of its first root.", cites="SYNC-31"),
        _WELL_FORMED,
        must("rev", "An event's rev is that of its signed commit.", cites="SYNC-32"),
        should("commit-only", "A #sync holds the commit block and no other.", cites="SYNC-31"),
    ],
)
def sync_blocks(ctx: EventContext, event: Event) -> None:
    """A #sync carries the current commit."""
    if has_blocks(event, "#sync"):
        _expect_commit(ctx, event, None)
        ctx.expect("commit-only", len(event.car.blocks), "the blocks", at_most=1)


@event_check(
    "firehose.commit.inversion",
    rationale="Relays keep no repositories. They verify a commit by undoing its ops on the blocks "
    "that came with it, and treat the account as out of sync if that does not give prevData.",
    expectations=[
        must("prev-data", "A commit with a predecessor has prevData.", cites="SYNC-21"),
        must(
            "tree",
            "The tree nodes in a commit are well formed.",
            cites=["REPO-10", "REPO-11", "REPO-12", "REPO-14", "REPO-15"],
        ),
        must(
            "enough-nodes",
            "A #commit holds every tree node needed to undo its ops.",
            cites=["SYNC-29", "REPO-27"],
        ),
        must(
            "gives-prev-data", "Undoing a #commit's ops gives the previous tree.", cites="SYNC-30"
        ),
    ],
)
def inversion(ctx: EventContext, event: Event) -> None:
    """Every commit can be undone from its own blocks."""
    if not has_blocks(event, "#commit"):
        return
    prev_data = event.get("prevData", Cid)
    if event.payload.get("since") is not None:
        ctx.judge("prev-data", prev_data, "a link in prevData", f"the fields {[*event.payload]}")
    blocks, root, ops = event.car.blocks, event.commit.data, _net_ops(event)
    with ctx.verifying("tree"):
        verify_tree(blocks, root, partial=True)
    if ops is None or prev_data is None:
        return
    try:
        undone = invert_ops(blocks, root, ops)
    except ProtocolError as problem:
        id = "enough-nodes" if problem.rule == "SYNC-29" else "gives-prev-data"
        ctx.judge(id, False, "ops that can be undone", str(problem))
        return
    ctx.check.holds("enough-nodes")
    ctx.judge(
        "gives-prev-data", undone == prev_data, f"prevData, {prev_data}", f"the root {undone}"
    )


def _net_ops(event: Event) -> list[Op] | None:
    """One op for each path. None if one lacks a field, which is a finding elsewhere.

    Where a commit touches a path twice, the specification does not say what the later op's prev
    is, so only the first prev and the last cid count.
    """
    ops: dict[str, Op] = {}
    for op in event.ops:
        action, path, cid, prev = map(op.get, ("action", "path", "cid", "prev"))
        if not isinstance(path, str):
            return None
        if path in ops:
            prev = ops[path].prev
        elif action == "create":
            prev = None
        elif not isinstance(prev, Cid):
            return None
        if action != "delete" and not isinstance(cid, Cid):
            return None
        ops[path] = Op(path, None if action == "delete" else cid, prev)
    return list(ops.values()) if event.get("ops", list) is not None else None


limits = event_check(
    "firehose.commit.limits",
    rationale="Relays reject an oversized event, and the account is then out of sync.",
    expectations=LIMITS,
)(within_limits)
