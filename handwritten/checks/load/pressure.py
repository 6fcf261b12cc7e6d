"""Bursts of requests, and a subscriber that stops reading."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from email.utils import parsedate
from typing import Any

from atcontract.client.endpoints import CREATE_SESSION, DESCRIBE_SERVER, SUBSCRIBE_REPOS
from atcontract.client.errors import Dropped, GatewayError, Hung
from atcontract.client.firehose import subscribe
from atcontract.handwritten.checks.load.sizes import NEEDS_LOAD_AND_STREAM, delete_afterwards
from atcontract.handwritten.kit.capture import take
from atcontract.handwritten.kit.stream import stream
from atcontract.runner.dsl import Context, Exchange, Inconclusive, Needs, Skip, check, must, should

_AT_ONCE = 8
_READS = 104
# The reference allows 30 for one identifier.
_LOGINS = 40
# Together, more than the buffers between a server and a subscriber usually hold.
_BACKLOG_RECORDS = 60
_BACKLOG_TEXT = 140_000
# Then more small events than the shorter queues that servers keep for a subscriber.
_BACKLOG_EVENTS = 130
_BACKLOG_FRAMES = 100_000
_WRITES_LOST = 25


@check(
    "load.rate-limit.answer",
    tier=0,
    mode="mutate",
    rationale="Clients back off on 429. Any other refusal looks like a bug or a bad password, and "
    "many retry it at once.",
    expectations=[
        should("status", "A request that is refused for its rate gets 429.", cites="XRPC-21"),
        should("retry-after", "Any Retry-After is whole seconds or a date.", cites="XRPC-21"),
    ],
    requires=Needs(options=["allow_load"]),
)
async def rate_limit(ctx: Context) -> None:
    """A burst is served, or refused with 429."""
    # Nobody has this name, so no real account can be locked out.
    nobody = {"identifier": f"atcontract{secrets.token_hex(8)}.invalid", "password": "not one"}
    raw: dict[str, Any] = {"retry": False, "audited": False}

    async def burst(most: int, send: Callable[[], Awaitable[Exchange]]) -> None:
        usual, reply = await _until_refused(most, send)
        if reply is None:
            ctx.unevaluated("status", "the bursts reached no rate limit")
            return
        if usual.status != 429:
            note = f"the first such request got {usual.outcome}"
            ctx.expect("status", reply.status, equals=429, on=reply, note=note)
        if (after := reply.headers.get("Retry-After")) is not None:
            valid = (lambda text: text.isdigit() or parsedate(text), "seconds or an HTTP date")
            ctx.expect("retry-after", after, satisfies=valid, on=reply)

    await ctx.gather(
        burst(_READS, lambda: ctx.xrpc.query(DESCRIBE_SERVER, **raw)),
        burst(_LOGINS, lambda: ctx.xrpc.procedure(CREATE_SESSION, nobody, **raw)),
    )


async def _until_refused(
    most: int, send: Callable[[], Awaitable[Exchange]]
) -> tuple[Exchange, Exchange | None]:
    """The usual answer, and the first that is a 429 or has another status."""
    usual = await send()
    if usual.from_gateway:
        (usual := await send()).require_server()
    for _ in range(most // _AT_ONCE):
        replies = [usual, *await asyncio.gather(*(send() for _ in range(_AT_ONCE)))]
        # A reverse proxy that limits the rate answers most of a burst. A few are only flakiness.
        if sum(reply.from_gateway for reply in replies) < _AT_ONCE - 2:
            replies = [reply for reply in replies if not reply.from_gateway]
        if reply := next((r for r in replies if r.status == 429 or r.status != usual.status), None):
            return usual, reply
    return usual, None


@check(
    "load.subscriber.slow",
    tier=2,
    rationale="A server may drop a subscriber that falls behind, since it will resume from its "
    "cursor. Skipping events instead loses them silently, and waiting for it stalls everyone.",
    expectations=[
        must("writes-served", "A slow subscriber fails or holds up no write.", cites="REPO-32"),
        must("others-served", "A slow subscriber holds up no other.", cites="SYNC-14"),
        must(
            "no-gap",
            "A slow subscriber gets every event until the server disconnects it.",
            cites="SYNC-14",
        ),
        should(
            "named",
            "The error that ends a slow subscriber's stream is ConsumerTooSlow.",
            cites=f"lexicon:{SUBSCRIBE_REPOS}#main",
        ),
    ],
    requires=NEEDS_LOAD_AND_STREAM,
)
async def slow_subscriber(ctx: Context) -> None:
    """A subscriber that stops reading loses nothing silently, and holds nobody up."""
    firehose, alice = await ctx.use(stream), await ctx.account("alice")
    feed, collection = firehose.follow(alice.did), ctx.collection("backlog")
    rkeys = [str(number) for number in range(_BACKLOG_RECORDS + _BACKLOG_EVENTS)]
    paths: list[str] = []
    delete_afterwards(ctx, alice, collection, ["control", *rkeys[:_BACKLOG_RECORDS]])

    async def write(rkey: str, length: int) -> Exchange:
        # Random text, so that compression cannot make the backlog small.
        record = {"$type": collection, "text": ctx.random.randbytes(length // 2).hex()}
        return await alice.repo("createRecord", collection=collection, rkey=rkey, record=record)

    (await write("control", _BACKLOG_TEXT)).require()
    await feed.drain(alice)
    async with subscribe(ctx.xrpc) as slow:
        for behind, rkey in enumerate(rkeys):
            note = f"a subscriber had left {behind} events unread"
            try:
                reply = await write(rkey, _BACKLOG_TEXT if behind < _BACKLOG_RECORDS else 0)
            except Hung as hang:
                ctx.judge("writes-served", False, expected="an answer", actual=hang.why, note=note)
                return
            except (GatewayError, Dropped):
                # Among so many writes, a bad link loses some. They may have landed or not.
                if behind - len(paths) >= _WRITES_LOST:
                    raise
                continue
            # A 4xx may be a quota, which has nothing to do with the subscriber.
            ctx.expect("writes-served", reply.status, below=500, on=reply, note=note)
            reply.require()
            paths.append(f"{collection}/{rkey}")
        last = await feed.wait(lambda event: paths[-1] in event.paths)
        on = slow.socket.handshake
        ctx.judge("others-served", bool(last), expected="the last write", actual="nothing", on=on)
        received = await take(
            ctx,
            slow,
            "patient",
            lambda so_far: so_far.error or paths[-1] in so_far.events[-1].paths,
            limit=_BACKLOG_FRAMES,
            did=alice.did,
        )
    if received.full:
        raise Inconclusive("the stream was too busy to be read up to the last write")
    if not received.readable:
        raise Skip("needs frames that can be read")
    got = [path for event in received.events for path in event.paths if path in paths]
    wanted = paths[: len(got)] if received.cut_off else paths
    actual = f"{len(got)} of {len(paths)} writes, with some skipped or out of order"
    ctx.judge("no-gap", got == wanted, expected="every write in order", actual=actual, on=on)
    if received.error:
        ctx.expect("named", received.error.payload.get("error"), equals="ConsumerTooSlow", on=on)
    else:
        ctx.unevaluated("named", "the server sent no error")
