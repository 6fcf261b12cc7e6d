"""What holds for an account that is deactivated, taken down or deleted."""

from collections.abc import Collection
from typing import NamedTuple

from atcontract.client.event import Event
from atcontract.handwritten.kit.accounts import (
    listed_repo,
    repo_status,
)
from atcontract.runner.dsl import (
    Context,
    divergence,
    must,
    should,
)

from ._events import AccountEvents
from ._shared import lexicon
from ._visibility import CONTENT, PublishedSample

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
# Their lexicons declare no errors for an account's status.
_DEPRECATED = ("sync.getCheckout", "sync.getHead")


class InactiveState(NamedTuple):
    """The statuses and error names that fit one reason for being inactive."""

    statuses: Collection[str]
    errors: Collection[str]


DEACTIVATED = InactiveState(["deactivated"], ["RepoDeactivated"])
TAKEN_DOWN = InactiveState(["takendown", "suspended"], ["RepoTakendown", "RepoSuspended"])
DELETED = InactiveState(
    ["deleted"], ["RepoNotFound", "BlobNotFound", "BlockNotFound", "RecordNotFound"]
)


async def stays_hidden(
    ctx: Context, sample: PublishedSample, state: InactiveState, watch: AccountEvents
) -> Event | None:
    """The part of a check that `HIDDEN` declares. Returns the event that announced the state."""
    did, statuses = sample.account.did, [*state.statuses, None]
    for read, reply in await sample.read(ctx):
        ctx.expect(
            read.hidden, read.result(reply), differs_from=CONTENT, on=reply, note=read.method
        )
        if read.method.startswith("sync.") and read.method not in _DEPRECATED and reply.error:
            ctx.expect("error-name", reply.error, one_of=state.errors, on=reply, note=read.method)
    with ctx.attempt("reported-inactive"):
        await ctx.need_served(status := await repo_status(ctx, did))
        if status.error == "RepoNotFound":
            ctx.holds("reported-inactive")
        elif ctx.expect_ok("status-name", status, note="getRepoStatus") and ctx.expect(
            "reported-inactive", status.get("active"), equals=False
        ):
            ctx.expect("status-name", status.get("status"), one_of=statuses)
    with ctx.attempt("listed-inactive"):
        listed = await listed_repo(ctx, did) or {"active": False}
        if ctx.expect("listed-inactive", listed.get("active"), equals=False):
            ctx.expect("status-name", listed.get("status"), one_of=statuses)
    if event := await watch.expect("announced", "#account", active=[False]):
        named, on = event.payload.get("status"), event.handshake
        ctx.expect("status-name", named, one_of=statuses, on=on, note="in #account")
    return event
