"""Why posts do not federate: what the relay knows of the server, against what the server says."""

import asyncio
from datetime import UTC, datetime, timedelta
from itertools import islice

from atcontract.client.endpoints import GET_LATEST_COMMIT, GET_REPO_STATUS
from atcontract.client.event import Event
from atcontract.handwritten.kit.capture import capture
from atcontract.handwritten.kit.fixtures import hosted
from atcontract.handwritten.kit.relay import (
    NEEDS_RELAY,
    NO_CURSOR,
    crawl_request,
    host_status,
    relay_of,
)
from atcontract.runner.dsl import BrokenPrerequisite, Context, Exchange, Needs, Skip, check, should

_HOST_STATUS = "lexicon:com.atproto.sync.getHostStatus#main"
_REPO_STATUS = "lexicon:com.atproto.sync.getRepoStatus#main"
_READ_WITHIN = timedelta(minutes=5)
_ACCOUNTS_ASKED = 5
_POLL_SECONDS = 0.5
_CANNOT_CONNECT = "let it open a WebSocket to the firehose past any proxy, firewall or bot filter"
_ASK_OPERATOR = "only the relay's operator can change this"
_EVENT_LIMIT = "it also holds back a host that is over its limit of events, and calls it active"
_ANNOUNCE_AGAIN = "deactivate and activate the account, so that the server announces it again"
_ACCOUNT_REMEDIES = {
    "takendown": _ASK_OPERATOR,
    "suspended": _ASK_OPERATOR,
    "throttled": "the account or its host is over a limit, such as that of accounts for a host, "
    f"where deleted ones count too; {_ASK_OPERATOR}",
}


async def _repo_status(ctx: Context, did: str) -> Exchange:
    reply = await relay_of(ctx).query(GET_REPO_STATUS, {"did": did})
    if reply.error != "RepoNotFound":
        reply.require()
    return reply


def _has_reached(status: Exchange, rev: str) -> bool:
    return str(status.get("rev") or "") >= rev


async def _replay_after(ctx: Context, seq: int) -> list[Event] | None:
    """The events that follow the relay's cursor. None if the server calls it a future one."""
    replay = await capture(ctx, seq, "replay", lambda so_far: so_far.error)
    if replay.error and replay.error.payload.get("error") == "FutureCursor":
        return None
    if replay.error:
        raise Skip(f"needs a replay from {seq}, but got {replay.error}")
    return [event for event in replay.events if (event.seq or 0) > seq]


async def _missed_commit(ctx: Context, events: list[Event], within: timedelta) -> Event | None:
    """The newest commit that the relay should have by now, if it lacks it.

    The cursor alone does not tell: Bluesky's relay stores one that trails what it has read, and
    on a quiet host it stays there.
    """
    newest: dict[str, Event] = {}
    for event in reversed(events):
        if event.type == "#commit" and event.did and event.rev:
            if not event.time:
                raise BrokenPrerequisite(f"needs a time that can be read on {event}")
            if datetime.now(UTC) - event.time > within:
                newest.setdefault(event.did, event)
    for did, event in islice(newest.items(), _ACCOUNTS_ASKED):
        status = await _repo_status(ctx, did)
        # A relay reads the commits of an inactive account, and drops them.
        if status.get("active") is not False:
            return None if _has_reached(status, event.rev or "") else event
    return None


async def _is_dropped(ctx: Context, status: Exchange) -> bool:
    """`idle` may mean a quiet host. Bluesky's relay means one that it has stopped following."""
    events = await _replay_after(ctx, max(status.need(int, "seq"), 0))
    within = min(timedelta(seconds=ctx.settings.timeout), _READ_WITHIN)
    return events is None or await _missed_commit(ctx, events, within) is not None


@check(
    "integration.host.known",
    tier=2,
    authority="lexicon",
    rationale="Nothing on a server reaches the network until a relay subscribes to it.",
    expectations=[
        should("known", "The relay knows this host.", cites=_HOST_STATUS),
        should(
            "followed",
            "The relay has not dropped this host, or called it offline, throttled or banned.",
            cites=_HOST_STATUS,
        ),
    ],
    requires=NEEDS_RELAY,
)
async def host_known(ctx: Context) -> None:
    """The relay follows this server."""
    reply = await host_status(ctx)
    if reply.error != "HostNotFound":
        reply.require()
    introduce = f"ask it to crawl: {crawl_request(ctx)}; if it refuses, {_CANNOT_CONNECT}"
    if not ctx.expect_ok("known", reply, note=introduce):
        raise Skip("the relay does not know this host")
    remedies = {
        "offline": f"the relay gave up connecting: {_CANNOT_CONNECT}, then {crawl_request(ctx)}",
        "throttled": f"the host is over the relay's limit of accounts or events; {_ASK_OPERATOR}",
        "banned": _ASK_OPERATOR,
    }
    status = str(reply.get("status"))
    if status == "idle" and await _is_dropped(ctx, reply):
        remedies[status] = (
            "the relay has hung up, as it does on a FutureCursor error: "
            f"see integration.host.sequence, then {crawl_request(ctx)}"
        )
    followed, remedy = status not in remedies, remedies.get(status)
    ctx.judge("followed", followed, expected="active", actual=status, on=reply, note=remedy)


@check(
    "integration.host.sequence",
    tier=2,
    authority="lexicon",
    rationale="A relay resumes from its own cursor, and misses all while that is out of step.",
    expectations=[
        should(
            "not-ahead",
            "The relay's cursor is one that the server has reached.",
            cites=_HOST_STATUS,
        ),
        should(
            "not-behind", "The relay has the commits over five minutes old.", cites=_HOST_STATUS
        ),
    ],
    requires=NEEDS_RELAY,
)
async def host_sequence(ctx: Context) -> None:
    """The relay's sequence number agrees with the server's."""
    status = await host_status(ctx)
    seq = status.need(int, "seq")
    if seq <= 0:
        raise Skip(f"{NO_CURSOR}, and reads only what is new: post twice, and run this again")
    events = await _replay_after(ctx, seq)
    ctx.judge(
        "not-ahead",
        events is not None,
        expected="a past seq",
        actual=f"{seq}, which the server calls a future cursor",
        on=status,
        note="the server's sequence has started again, as it does after a reinstall or a restore: "
        f"raise it above {seq}, or have the relay's operator reset this host's cursor; "
        f"then {crawl_request(ctx)}",
    )
    if events is None:
        return
    missed = await _missed_commit(ctx, events, _READ_WITHIN)
    ctx.judge(
        "not-behind",
        missed is None,
        expected="the server's latest seq",
        actual=f"{seq}, and it lacks the commit at {missed.seq if missed else seq}",
        on=status,
        note=f"the relay has stopped reading: {_CANNOT_CONNECT}, then {crawl_request(ctx)}; "
        f"{_EVENT_LIMIT}",
    )


async def _relay_status(ctx: Context, did: str, rev: str) -> Exchange:
    """The relay's view of an account, once it has reached `rev` or has had its time to."""
    clock = asyncio.get_running_loop().time
    deadline = clock() + ctx.settings.timeout
    while True:
        reply = await _repo_status(ctx, did)
        if _has_reached(reply, rev) or reply.get("active") is False or clock() >= deadline:
            return reply
        # Following a relay's own firehose would mean reading the whole network's events.
        await asyncio.sleep(_POLL_SECONDS)


async def _latest_rev(ctx: Context, did: str) -> str:
    return (await ctx.xrpc.query(GET_LATEST_COMMIT, {"did": did})).need(str, "rev")


async def _compare(ctx: Context, did: str, rev: str) -> None:
    reply = await _relay_status(ctx, did, rev)
    unknown = (
        f"the relay has taken no event of {did}: see integration.host.known, and that the DID "
        "document names this server, then post once"
    )
    if not ctx.expect_ok("known", reply, note=unknown):
        raise Skip("the relay does not know the account")
    status = str(reply.get("status"))
    remedy = f"the relay calls it {status}: {_ACCOUNT_REMEDIES.get(status, _ANNOUNCE_AGAIN)}"
    if not ctx.expect("active", reply.get("active"), equals=True, on=reply, note=remedy):
        raise Skip("the relay does not pass the account on")
    # A relay that has accepted no commit of the account gives no rev.
    theirs = reply.get("rev")
    dropped = (
        "the relay misses or drops its commits: see integration.host and the firehose checks, "
        f"and that the DID document names this server and its signing key; {_EVENT_LIMIT}"
    )
    note = remedy if status in _ACCOUNT_REMEDIES else dropped
    ctx.expect("caught-up", theirs, at_least=rev, on=reply, note=note)
    if theirs is None:
        raise Skip("the relay has no revision of the account")
    restored = (
        "the server has lost commits, as after a restore, or its clock was once fast: "
        f"the relay ignores the account until its revision passes {theirs}"
    )
    ctx.expect("not-ahead", theirs, at_most=await _latest_rev(ctx, did), on=reply, note=restored)


_AGREEMENT = [
    should("known", "The relay knows the account.", cites=_REPO_STATUS),
    should("active", "The relay calls the account active.", cites=_REPO_STATUS),
    should("caught-up", "The relay has the account's latest revision.", cites=_REPO_STATUS),
    should(
        "not-ahead",
        "The relay has no later revision of the account than the server has.",
        cites=["SYNC-01", _REPO_STATUS],
    ),
]


@check(
    "integration.account.revision",
    tier=2,
    authority="lexicon",
    rationale="A relay can follow a server and still drop the commits of one account.",
    expectations=_AGREEMENT,
    requires=NEEDS_RELAY,
)
async def account_revision(ctx: Context) -> None:
    """The relay has the account's latest revision."""
    did = (await ctx.use(hosted)).did
    await _compare(ctx, did, await _latest_rev(ctx, did))


@check(
    "integration.account.delivery",
    tier=2,
    authority="lexicon",
    rationale="Only a new write shows that the path to the relay works now.",
    expectations=_AGREEMENT,
    requires=Needs(accounts=["alice"], options=["upstream"]),
)
async def account_delivery(ctx: Context) -> None:
    """A new record reaches the relay."""
    alice = await ctx.account("alice")
    written = await alice.write(collection=ctx.collection())
    await ctx.release()
    await _compare(ctx, alice.did, written.rev)
