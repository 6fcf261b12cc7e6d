"""How each commit of an account follows from the one before."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

from atcontract.client.event import Event
from atcontract.handwritten.checks.firehose.watch import Case, watch_in_order
from atcontract.handwritten.kit.stream import NEEDS_STREAM
from atcontract.protocol.cid import Cid
from atcontract.protocol.errors import ProtocolError
from atcontract.protocol.syntax import is_tid
from atcontract.protocol.tid import tid_time
from atcontract.runner.dsl import Context, check, must, should

# The specification allows "a few minutes".
CLOCK_DRIFT = timedelta(minutes=5)


@dataclass(frozen=True)
class _Head:
    rev: str
    data: Cid | None


@check(
    "firehose.commit.chain",
    tier=2,
    mode="readonly",
    authority="spec",
    rationale="A relay remembers each account's last rev and tree root. It ignores a commit whose "
    "rev is not higher, and refetches the repository when since or prevData names anything else.",
    expectations=[
        must("rev-rises", "Each commit's rev sorts after the one before.", cites="SYNC-01"),
        must("since", "A #commit's since is the rev of the commit before.", cites="SYNC-20"),
        should("since-given", "Only a first #commit has a null since.", cites="SYNC-20"),
        must(
            "prev-data", "A #commit's prevData is the tree root of the one before.", cites="SYNC-21"
        ),
        should("rev-not-ahead", "A rev is not dated after its own event.", cites="SYNC-02"),
    ],
    requires=NEEDS_STREAM,
)
async def chain(ctx: Context) -> None:
    """An account's commits form an unbroken chain."""
    await watch_in_order(ctx, lambda: _Chain().judge)


class _Chain:
    def __init__(self) -> None:
        self._heads: dict[str | None, _Head] = {}

    def judge(self, case: Case) -> None:
        event = case.event
        if event.problem:
            # It may have been anyone's commit.
            self._heads.clear()
        elif event.type == "#commit" and event.did:
            before = self._heads.pop(event.did, None)
            if event.rev and is_tid(event.rev):
                self._heads[event.did] = _Head(event.rev, _tree_root(event))
                _judge_link(case, event.rev, before)
        elif self._may_reset(event):
            self._heads.pop(event.did, None)

    def _may_reset(self, event: Event) -> bool:
        """An inactive account changes unannounced, and a #sync may set any state."""
        if event.type == "#sync":
            return self._heads.get(event.did) != _Head(event.rev or "", _tree_root(event))
        return event.type == "#account"


def _judge_link(case: Case, rev: str, before: _Head | None) -> None:
    event = case.event
    since = event.get("since", str)
    if event.time:
        ahead = tid_time(rev) - event.time
        case.judge("rev-not-ahead", ahead <= CLOCK_DRIFT, "the event's time", f"{ahead} later")
    if before is None:
        if since and is_tid(since):
            case.expect("since", since, "since", below=rev)
        return
    if not case.expect("rev-rises", rev, "the rev", above=before.rev):
        return
    if case.judge("since-given", event.payload.get("since"), before.rev, "no since"):
        case.expect("since", since, "since", equals=before.rev)
    # Where since is set, a missing prevData is the finding of the inversion check.
    if before.data and (not since or event.get("prevData", Cid)):
        case.expect("prev-data", event.payload.get("prevData"), "prevData", equals=before.data)


def _tree_root(event: Event) -> Cid | None:
    with suppress(ProtocolError):
        return event.commit.data
    return None
