"""Why posts do not federate: what the relay knows of the server, against what the server says."""

import asyncio
from datetime import UTC, datetime, timedelta

from atcontract.client.endpoints import GET_HOST_STATUS, GET_LATEST_COMMIT, GET_REPO_STATUS
from atcontract.handwritten.kit.capture import capture
from atcontract.handwritten.kit.fixtures import hosted
from atcontract.handwritten.kit.relay import NEEDS_RELAY, crawl_request, hostname_of, relay_of
from atcontract.runner.dsl import BrokenPrerequisite, Context, Exchange, Needs, Skip, check, should

_HOST_STATUS = "lexicon:com.atproto.sync.getHostStatus#main"
_REPO_STATUS = "lexicon:com.atproto.sync.getRepoStatus#main"
# The lexicon lets a relay report the cursor that it last stored, rather than the one it holds.
_STORED_WITHIN = timedelta(minutes=5)
_POLL_SECONDS = 0.5
_CANNOT_CONNECT = "let it open a WebSocket to the firehose past any proxy, firewall or bot filter"
_ASK_OPERATOR = "only the relay's operator can change this"


async def _host_status(ctx: Context) -> Exchange:
    params = {"hostname": hostname_of(ctx)}
    return await relay_of(ctx).query(GET_HOST_STATUS, params)


@check(
    "integration.host.known",
    tier=2,
    mode="readonly",
    authority="lexicon",
    rationale="Nothing on a server reaches the network until a relay subscribes to it.",
    expectations=[
        should("known", "The relay knows this host.", cites=_HOST_STATUS),
        should(
            "followed",
            "The relay does not call this host offline, throttled or banned.",
            cites=_HOST_STATUS,
        ),
    ],
    requires=NEEDS_RELAY,
)
async def host_known(ctx: Context) -> None:
    """The relay follows this server."""
    reply = await _host_status(ctx)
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
    followed, remedy = status not in remedies, remedies.get(status)
    ctx.judge("followed", followed, expected="active or idle", actual=status, note=remedy)


@check(
    "integration.host.sequence",
    tier=2,
    mode="readonly",
    authority="lexicon",
    rationale="A relay resumes from its own cursor, and misses all while that is out of step.",
    expectations=[
        should(
            "not-ahead",
            "The relay's cursor is one that the server has reached.",
            cites=_HOST_STATUS,
        ),
        should(
            "not-behind", "The relay has every event over five minutes old.", cites=_HOST_STATUS
        ),
    ],
    requires=NEEDS_RELAY,
)
async def host_sequence(ctx: Context) -> None:
    """The relay's sequence number agrees with the server's."""
    status = await _host_status(ctx)
    seq = status.need(int, "seq")
    replay = await capture(
        ctx, max(seq, 0), "replay", lambda r: r.error or max([seq, *r.seqs]) > seq
    )
    event = replay.error or next((each for each in replay.events if (each.seq or 0) > seq), None)
    ahead = event is not None and event.payload.get("error") == "FutureCursor"
    if event and event.is_error and not ahead:
        raise Skip(f"needs a replay from {seq}, but got {event}")
    restarted = (
        "the server's sequence has started again, as it does after a reinstall or a restore: "
        f"raise it above {seq}, or have the relay's operator reset this host's cursor"
    )
    actual = f"{seq}, which the server calls a future cursor"
    if ctx.judge(
        "not-ahead", not ahead, expected="a past seq", actual=actual, on=status, note=restarted
    ):
        if event and not event.time:
            raise BrokenPrerequisite(f"needs a time that can be read on {event}")
        age = datetime.now(UTC) - event.time if event and event.time else timedelta()
        ctx.judge(
            "not-behind",
            age <= _STORED_WITHIN,
            expected="the server's latest seq",
            actual=f"{seq}, though the next event is {age // timedelta(minutes=1)} minutes old",
            on=status,
            note=f"the relay has stopped reading: {_CANNOT_CONNECT}, then {crawl_request(ctx)}",
        )


async def _relay_status(ctx: Context, did: str, rev: str) -> Exchange:
    """The relay's view of an account, once it has reached `rev` or has had its time to."""
    clock = asyncio.get_running_loop().time
    deadline = clock() + ctx.settings.timeout
    while True:
        reply = await relay_of(ctx).query(GET_REPO_STATUS, {"did": did})
        if reply.error != "RepoNotFound":
            reply.require()
        reached = str(reply.get("rev") or "") >= rev
        if reached or reply.get("active") is False or clock() >= deadline:
            return reply
        # Following a relay's own firehose would mean reading the whole network's events.
        await asyncio.sleep(_POLL_SECONDS)


async def _latest_rev(ctx: Context, did: str) -> str:
    return (await ctx.xrpc.query(GET_LATEST_COMMIT, {"did": did})).need(str, "rev")


async def _compare(ctx: Context, did: str, rev: str) -> None:
    reply = await _relay_status(ctx, did, rev)
    unknown = f"no event of {did} has reached the relay: see integration.host.known, then post once"
    if not ctx.expect_ok("known", reply, note=unknown):
        raise Skip("the relay does not know the account")
    status = reply.get("status")
    remedy = f"the relay calls it {status}: " + (
        _ASK_OPERATOR
        if status in ("takendown", "suspended", "throttled")
        else "deactivate and activate the account, so that the server announces it again"
    )
    if not ctx.expect("active", reply.get("active"), equals=True, on=reply, note=remedy):
        raise Skip("the relay does not pass the account on")
    theirs = reply.need(str, "rev")
    dropped = (
        "the relay misses or drops its commits: see integration.host.sequence and the firehose "
        "checks, and that the DID document names this server and its signing key"
    )
    ctx.expect("caught-up", theirs, at_least=rev, on=reply, note=dropped)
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
    mode="readonly",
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
    mode="mutate",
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
