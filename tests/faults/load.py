"""Faults that only size or speed brings out."""

from functools import partial

from tests.live.firehose.tampering import STREAM, touches
from tests.rig import Reply, error, fault, repair
from tests.rig.backstage import latest_seq

LOAD = {"allow_load": True}
load_fault = partial(fault, options=LOAD)
LIMITS, VIDEO = "load.commit.limits", "load.blob.video-sized"
MEGABYTE = 2**20


def _batch_size(call):
    return len(call.json["writes"]) if call.json else 0


@load_fault({LIMITS: "ops"}, on="repo.applyWrites")
async def takes_201_writes(call):
    if _batch_size(call) == 201:
        call.state["extra"] = call.json["writes"].pop()


@takes_201_writes.also(STREAM)
async def _(call):
    async for frame in call.frames():
        if touches(frame, "one-op-too-many-0"):
            extra = call.state["extra"]
            path = f"{extra['collection']}/{extra['rkey']}"
            frame.payload["ops"].append(frame.payload["ops"][0] | {"path": path})
        yield frame


@load_fault({LIMITS: "announced"}, on=STREAM)
async def large_events_dropped(call):
    async for frame in call.frames():
        if len(frame.payload.get("blocks", b"")) < MEGABYTE / 2:
            yield frame


@load_fault({LIMITS: "takes-200"}, on="repo.applyWrites")
async def batch_limit_off_by_one(call):
    if _batch_size(call) >= 200:
        return error(message="Too many writes")


@load_fault({"load.body.too-large": "json", VIDEO: "status"}, on=["repo.create*", "repo.upload*"])
async def crashes_on_large_body(call):
    if len(call.body) > MEGABYTE:
        return error(500, "InternalServerError")


@repair({VIDEO: "accepted"}, on="repo.uploadBlob", options=LOAD, bug="FB-58")
async def upload_limit_raised(call):
    size, call.body = len(call.body), call.body[:MEGABYTE]
    (await call.success()).json["blob"]["size"] = size


@load_fault(
    {"load.rate-limit.answer": ["status", "retry-after"]},
    on="server.describeServer",
    stack={"rate_limits": True},
)
async def limit_answered_with_503(call):
    call.state["count"] = call.state.get("count", 0) + 1
    if call.state["count"] > 50:
        return Reply(503, body=b"Slow down", headers={"Retry-After": "1.5s"})


@load_fault({"load.subscriber.slow": "no-gap"}, on=STREAM)
async def skips_when_behind(call):
    async for frame in call.frames():
        if not touches(frame, "40"):
            yield frame


@load_fault({"load.subscriber.slow": "writes-served"}, on=STREAM)
async def full_queue_fails_a_write(call):
    async for frame in call.frames():
        # The proxy stops at the yield while its subscriber does not read.
        if "cursor" not in call.query:
            call.state[call] = frame.payload.get("seq", 0)
        yield frame
        call.state.pop(call, None)


@full_queue_fails_a_write.also("repo.createRecord")
async def _(call):
    await call.success()
    if any(latest_seq(call) - unsent > 100 for unsent in call.state.values()):
        return error(500, "InternalServerError")
