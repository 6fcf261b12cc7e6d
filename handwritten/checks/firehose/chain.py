"""How each commit of an account follows from the one before."""

from contextlib import suppress
from datetime import timedelta

from atcontract.client.event import Event
from atcontract.handwritten.checks.firehose.rules import event_check
from atcontract.handwritten.kit.events import EventContext
from atcontract.protocol.cid import Cid
from atcontract.protocol.errors import ProtocolError
from atcontract.protocol.syntax import is_tid
from atcontract.protocol.tid import tid_time
from atcontract.runner.dsl import must, should

# The specification allows "a few minutes".
CLOCK_DRIFT = timedelta(minutes=5)
OUT_OF_ORDER = "commits out of order"


@event_check(
    "firehose.commit.chain",
    rationale="A relay remembers each account's last rev and tree root. It ignores a commit whose "
    "rev is not higher, and refetches the repository when since or prevData names anything else.",
    expectations=[
        must(
            "rev-rises",
            "Each commit's rev sorts after the one before.",
            cites="SYNC-01",
            kind=OUT_OF_ORDER,
            intermittent=True,
        ),
        must("since", "A #commit's since is the rev of the commit before.", cites="SYNC-20"),
        should("since-given", "Only a first #commit has a null since.", cites="SYNC-20"),
        must(
            "prev-data", "A #commit's prevData is the tree root of the one before.", cites="SYNC-21"
        ),
        should("rev-not-ahead", "A rev is not dated after its own event.", cites="SYNC-02"),
    ],
)
def chain(ctx: EventContext, event: Event) -> None:
    """An account's commits form an unbroken chain."""
    if event.problem:
        # It may have been anyone's commit.
        ctx.memory.clear()
    if not event.did or event.type not in ("#commit", "#sync", "#account"):
        return
    # An inactive account changes unannounced, and a #sync may set any state.
    last_rev, last_root = before = ctx.memory.pop(event.did, (None, None))
    rev, since = event.rev or "", event.get("since", str)
    # Consumers ignore a commit that is sent again.
    if event.type != "#account" and before == (rev, _tree_root(event)):
        ctx.memory[event.did] = before
        return
    if event.type != "#commit" or not is_tid(rev):
        return
    ctx.memory[event.did] = rev, _tree_root(event)
    if event.time:
        ahead = tid_time(rev) - event.time
        ctx.judge("rev-not-ahead", ahead <= CLOCK_DRIFT, "the event's time", f"{ahead} later")
    if last_rev is None:
        if since and is_tid(since):
            ctx.expect("since", since, "since", below=rev)
    elif ctx.expect("rev-rises", rev, "the rev", above=last_rev):
        if ctx.judge("since-given", event.payload.get("since"), last_rev, "no since"):
            ctx.expect("since", since, "since", equals=last_rev)
        # Where since is set, a missing prevData is the finding of the inversion check.
        if last_root and (not since or event.get("prevData", Cid)):
            ctx.expect("prev-data", event.payload.get("prevData"), "prevData", equals=last_root)


def _tree_root(event: Event) -> Cid | None:
    with suppress(ProtocolError):
        return event.commit.data
    return None
