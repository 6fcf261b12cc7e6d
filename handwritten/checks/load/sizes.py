"""What a server does at and past the size limits."""

import json
from collections.abc import Awaitable
from dataclasses import replace
from functools import partial

from atcontract.client.endpoints import (
    APPLY_WRITES,
    CREATE_RECORD,
    DESCRIBE_SERVER,
    SUBSCRIBE_REPOS,
    UPLOAD_BLOB,
)
from atcontract.client.errors import GatewayError
from atcontract.handwritten.kit.blobs import WITHIN_LIMIT
from atcontract.handwritten.kit.events import LIMITS, MAX_OPS, apply_rule, within_limits
from atcontract.handwritten.kit.media import mp4
from atcontract.handwritten.kit.stream import stream
from atcontract.handwritten.kit.writer import Draft, Writer
from atcontract.runner.dsl import (
    Account,
    Context,
    Exchange,
    Needs,
    NoAnswer,
    Skip,
    check,
    divergence,
    must,
    should,
)

NEEDS_LOAD = Needs(accounts=["alice"], kind="disposable", options=["allow_load"])
NEEDS_LOAD_AND_STREAM = replace(NEEDS_LOAD, endpoints=[SUBSCRIBE_REPOS])

# Each is a number of records and the length of their text. A record's limit is 1,000,000 bytes
# in one source and 1 MiB in another, so the oversized one is above both.
_BATCHES = {
    "the most ops allowed": (MAX_OPS, 0),
    "one op too many": (MAX_OPS + 1, 0),
    "a record just within the limit": (1, 990_000),
    "an oversized record": (1, 1_100_000),
    "records that overfill blocks": (3, 800_000),
    "records that overfill a frame": (7, 800_000),
}
_PADDED_BODY = 12 * 2**20
_VIDEO = 8 * 2**20
_SMALL_UPLOAD, _LARGEST_UPLOAD = 1024, 100 * 2**20


@check(
    "load.commit.limits",
    tier=2,
    rationale="A server has to refuse or split a write that would make an oversized event. If it "
    "takes the write, relays reject the event and the account falls out of sync.",
    expectations=[
        *LIMITS,
        must(
            "announced",
            "A large write that is accepted is broadcast whole, or followed by a #sync.",
            cites="SYNC-14",
        ),
        divergence(
            "takes-200", "A batch of 200 writes is accepted.", cites="reference:batch-of-200"
        ),
    ],
    requires=NEEDS_LOAD_AND_STREAM,
)
async def commit_limits(ctx: Context) -> None:
    """No write can make an event that is over the limits."""
    firehose, alice = await ctx.use(stream), await ctx.account("alice")
    feed, collection = firehose.follow(alice.did), ctx.collection("large")
    await feed.drain(alice)

    async def write(label: str, count: int, length: int) -> tuple[set[str], Exchange | None]:
        rkeys = [f"{label.replace(' ', '-')}-{number}" for number in range(count)]
        record = {"$type": collection, "text": "x" * length}
        drafts = [Draft("create", collection, rkey, record | {"key": rkey}) for rkey in rkeys]
        if length:
            delete_afterwards(ctx, alice, collection, rkeys)
        call = Writer(alice, collection).send(APPLY_WRITES if count > 1 else CREATE_RECORD, *drafts)
        return {draft.path for draft in drafts}, await _answer_to(call)

    _, control = await write("small", 2, 0)
    sent = {label: await write(label, *shape) for label, shape in _BATCHES.items()}
    # An oversized commit can stop the stream for good, so this write may never show.
    sentinel = await alice.write()
    await feed.wait(lambda event: sentinel.path in event.paths)
    apply_rule(ctx, within_limits, feed.events)
    listed = {str(path) for event in feed.events for path in event.paths}
    synced = [event.rev or "" for event in feed.events if event.type == "#sync"]
    for label, (paths, reply) in sent.items():
        if reply and reply.ok:
            expected, actual = f"{len(paths)} ops", f"{len(paths & listed)} ops"
            rev = str(reply.get("commit", "rev") or "")
            held = paths <= listed or any(each >= rev for each in synced)
            ctx.judge("announced", held, expected=expected, actual=actual, on=reply, note=label)
        if reply and len(paths) == MAX_OPS and control and control.ok:
            ctx.expect_ok("takes-200", reply)


@check(
    "load.body.too-large",
    tier=1,
    rationale="413 tells a client to send less. After a 500 it sends the same body again.",
    expectations=[
        should("json", "A JSON body that is refused for its size gets 413.", cites="XRPC-20"),
    ],
    requires=NEEDS_LOAD,
)
async def too_large(ctx: Context) -> None:
    """A body over the server's limit gets 413."""
    alice, collection = await ctx.account("alice"), ctx.collection()

    def send(padding: int) -> Awaitable[Exchange]:
        # White space makes the body large and leaves its meaning alone.
        body = json.dumps(
            {"repo": alice.did, "collection": collection, "record": {"$type": collection}}
        )
        return alice.xrpc.procedure(
            CREATE_RECORD,
            body=f"{{{' ' * padding}{body[1:]}".encode(),
            headers={"Content-Type": "application/json"},
        )

    control, reply = await send(1), await _answer_to(send(_PADDED_BODY))
    if reply is None or reply.ok:
        outcome = "accepted" if reply else "hung up on"
        ctx.unevaluated("json", f"the server {outcome} a body of {_PADDED_BODY:,} bytes")
    else:
        ctx.expect_refused("json", reply, control=control, status=413)


@check(
    "load.blob.video-sized",
    tier=1,
    rationale="Video posts, and migrations of accounts that have any, fail on a server whose "
    "upload limit was left at a few megabytes.",
    expectations=[
        should("accepted", "A video of 8 MiB is accepted.", cites="BLOB-23"),
        must("whole", "A large upload is stored whole, or refused.", cites="BLOB-02"),
        should("status", "A blob that is refused for its size gets 413.", cites="XRPC-20"),
    ],
    requires=replace(NEEDS_LOAD, endpoints=[UPLOAD_BLOB]),
)
async def video_sized(ctx: Context) -> None:
    """A blob the size of a short video can be uploaded."""
    alice = await ctx.account("alice")
    video = mp4(ctx.collection(), _VIDEO).data
    control = (await alice.upload(video[:_SMALL_UPLOAD], "video/mp4")).require()
    reply = await _answer_to(alice.upload(video, "video/mp4"))
    ctx.judge(
        "accepted",
        bool(reply and reply.ok),
        expected="success",
        actual=reply.summary if reply else "no answer",
        on=reply,
        note="raise the upload limit of the server, and of any reverse proxy before it",
    )
    if reply and reply.ok:
        ctx.expect("whole", reply.get("blob", "size"), equals=len(video), on=reply)
    elif reply:
        ctx.expect_refused("status", reply, control=control, status=413)


@check(
    "load.blob.declared-limit",
    tier=1,
    authority="lexicon",
    rationale="Apps size a video by blobUploadLimit. A reverse proxy often has a lower limit of "
    "its own.",
    expectations=[
        WITHIN_LIMIT,
        should(
            "enforced",
            "A blob one byte over blobUploadLimit is refused.",
            cites=f"lexicon:{DESCRIBE_SERVER}#main",
        ),
    ],
    requires=replace(NEEDS_LOAD, endpoints=[UPLOAD_BLOB]),
)
async def declared_limit(ctx: Context) -> None:
    """The upload limit that the server declares is the one that it has."""
    limit = ctx.description.get("blobUploadLimit")
    if not isinstance(limit, int) or not _SMALL_UPLOAD <= limit <= _LARGEST_UPLOAD:
        raise Skip(f"needs describeServer to give a blobUploadLimit of at most {_LARGEST_UPLOAD:,}")
    alice = await ctx.account("alice")
    video = mp4(ctx.collection(), limit + 1).data
    (await alice.upload(video[:_SMALL_UPLOAD], "video/mp4")).require()
    within = await alice.upload(video[:limit], "video/mp4")
    if ctx.expect_ok("within-limit", within, note=f"{limit:,} bytes"):
        over = await _answer_to(alice.upload(video, "video/mp4"))
        if over:
            ctx.expect_refused("enforced", over, control=within, note=f"{limit + 1:,} bytes")


def delete_afterwards(ctx: Context, account: Account, collection: str, rkeys: list[str]) -> None:
    """Large records would slow the account's next user, and are too large to find by listing."""
    for rkey in rkeys:
        ctx.defer(partial(account.repo, "deleteRecord", collection=collection, rkey=rkey))


async def _answer_to(call: Awaitable[Exchange]) -> Exchange | None:
    """A server may hang up on a body that it will not read, before we can read its refusal."""
    try:
        return await call
    except (NoAnswer, GatewayError):
        return None
