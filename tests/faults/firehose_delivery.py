"""Sound events that reach the wrong subscribers, in the wrong order, or not at all."""

import asyncio
import sqlite3
from contextlib import closing

from atcontract.protocol.frames import Frame
from tests.live.firehose.tampering import (
    BRISK,
    FUTURE_CURSOR,
    STREAM,
    cursor_of,
    each,
    stream_fault,
    touches,
)
from tests.rig import Reply, error, fault, repair

DELIVERED, RACING = "firehose.write.delivered", "firehose.write.racing"
FUTURE, REPLAY = "firehose.cursor.future", "firehose.cursor.replay"
CATCHES_UP, OUTDATED = "firehose.cursor.catches-up", "firehose.cursor.outdated"
PLAIN = "firehose.connection.plain-requests"


@stream_fault({"firehose.connection.opens": "upgrades"})
async def proxy_drops_upgrade(call):
    for name in ("Upgrade", "Connection"):
        call.headers.popall(name, None)


@repair(
    {PLAIN: ["upgrade-required", "method-not-allowed"]}, on=STREAM, mode="mutate", options=BRISK
)
async def right_statuses(call):
    if not call.is_upgrade:
        return error(426 if call.method == "GET" else 405)


@stream_fault({PLAIN: "error-body"})
async def plain_text_refusal(call):
    if not call.is_upgrade:
        return Reply(426, body=b"Upgrade Required")


@stream_fault({"firehose.connection.ignores-input": "stays-open"})
async def hangs_up_on_input(call):
    if (await call.forward()).messages:
        call.socket.send_bytes = lambda _: call.socket.close()


@stream_fault({"firehose.cursor.absent": "live-only"}, bug="FB-28")
async def no_cursor_replays_all(call):
    call.query.setdefault("cursor", "0")


@stream_fault({FUTURE: "refused", CATCHES_UP: ["from-earlier", "from-zero"]}, bug="FB-27")
async def ignores_cursor(call):
    call.query.popall("cursor", None)


@stream_fault({REPLAY: "from-zero"})
async def zero_means_no_cursor(call):
    if cursor_of(call) == 0:
        del call.query["cursor"]


@stream_fault({REPLAY: "resumes"})
async def every_cursor_means_zero(call):
    if 0 < (cursor_of(call) or 0) < 2**40:
        call.query["cursor"] = "0"


@stream_fault({REPLAY: "resumes"})
async def skips_one_after_cursor(call):
    if cursor_of(call):
        call.query["cursor"] = str(cursor_of(call) + 1)


@each("#commit", {REPLAY: "same-events", CATCHES_UP: "same-events"})
def replay_forgets_prev_data(event, call):
    if cursor_of(call):
        event.pop("prevData", None)


@stream_fault({FUTURE: "closes"}, bug="FB-29")
async def open_after_error(call):
    async for frame in call.frames():
        yield frame
    await asyncio.Event().wait()


@stream_fault({FUTURE: "named"})
async def future_cursor_misnamed(call):
    async for frame in call.frames():
        yield Frame(frame.header, {"error": "InvalidRequest"}) if frame.is_error else frame


@stream_fault({FUTURE: "refused"})
async def future_cursor_refused_over_http(call):
    if (cursor_of(call) or 0) > 2**31:
        return error(400, "FutureCursor")


def _expire_earliest_events(rig):
    """Backdates them in the server's own database, as no test can wait a day."""
    with closing(sqlite3.connect(rig.stack.folder / "pds" / "sequencer.sqlite")) as events, events:
        events.execute("update repo_seq set sequencedAt = '2020-01-01T00:00:00.000Z' where seq < 6")
    return BRISK


# A stack of its own, since the change lasts.
EXPIRED = {"options": _expire_earliest_events, "stack": {"second_pds": False}}


@stream_fault({OUTDATED: "carries-on"}, bug="FB-29", **EXPIRED)
async def outdated_cursor_as_error(call):
    async for frame in call.frames():
        if frame.type == "#info" and cursor_of(call):
            yield Frame({"op": -1}, {"error": frame.payload["name"]})
            return
        yield frame


@stream_fault({OUTDATED: "informs"}, **EXPIRED)
async def outdated_cursor_unmentioned(call):
    async for frame in call.frames():
        if frame.type != "#info":
            yield frame


@stream_fault({CATCHES_UP: "from-earlier"})
async def loses_an_event_at_the_seam(call):
    async for frame in call.frames():
        if not (cursor_of(call) and touches(frame, "race0a")):
            yield frame


@stream_fault({CATCHES_UP: ["from-earlier", "from-newest", "from-zero"]})
async def repeats_an_event_at_the_seam(call):
    async for frame in call.frames():
        yield frame
        if cursor_of(call) is not None and touches(frame, "race0a"):
            yield frame


@stream_fault({CATCHES_UP: "from-newest"})
async def newest_seq_counts_as_future(call):
    if cursor_of(call) == call.state.get("middle", -1):
        yield FUTURE_CURSOR
        return
    async for frame in call.frames():
        if touches(frame, "middle"):
            call.state["middle"] = frame.payload["seq"]
        yield frame


@stream_fault({DELIVERED: "announced", "firehose.commit.chain": "since"})
async def put_of_a_new_record_unannounced(call):
    async for frame in call.frames():
        if not (touches(frame, "second") and frame.payload["ops"][0]["action"] == "create"):
            yield frame


@stream_fault({DELIVERED: "once", RACING: "once"})
async def batches_announced_twice(call):
    async for frame in call.frames():
        yield frame
        if len(frame.payload.get("ops", ())) > 1:
            yield frame


@each("#commit", {DELIVERED: "ops", RACING: "ops"})
def updates_called_creates(event, _):
    for op in event["ops"]:
        if op["action"] == "update":
            op["action"] = "create"


@each("#commit", {DELIVERED: ["prev", "same-commit"]})
def prev_and_commit_mixed_up(event, _):
    for op in event["ops"]:
        if "prev" in op:
            op["prev"], event["commit"] = event["commit"], op["prev"]


@fault({DELIVERED: "refusals-unseen"}, on="repo.createRecord", options=BRISK)
async def checks_swap_after_committing(call):
    if call.json and call.json.pop("swapCommit", None):
        await call.forward()
        return error(400, "InvalidSwap")


@stream_fault({RACING: "announced"}, bug="FB-30")
async def racing_commit_lost(call):
    async for frame in call.frames():
        if not touches(frame, "race1a"):
            yield frame


@stream_fault({RACING: "in-order", "firehose.commit.chain": "rev-rises"}, bug="FB-30")
async def racing_commits_swapped(call):
    async for frame in (frames := call.frames()):
        if touches(frame, "race1a"):
            between = []
            while (later := await anext(frames)).payload.get("repo") != frame.payload["repo"]:
                between.append(later)
            frame.payload["seq"], later.payload["seq"] = later.payload["seq"], frame.payload["seq"]
            for passed_on in (later, *between):
                yield passed_on
        yield frame


@stream_fault({"firehose.write.no-resync": "no-sync"}, bug="FB-31")
async def sync_after_every_write(call):
    async for frame in call.frames():
        yield frame
        if frame.type == "#commit":
            event = frame.payload
            fields = {name: event[name] for name in ("seq", "time", "rev", "blocks")}
            yield Frame({"op": 1, "t": "#sync"}, fields | {"did": event["repo"]})


@stream_fault({"firehose.connection.keep-alive": "pong"}, bug="FB-63")
async def never_reads_from_a_subscriber(call):
    (await call.forward()).answers_pings = False


@stream_fault({FUTURE: "close-frame"}, bug="FB-63")
async def drops_the_connection_after_an_error(call):
    async for frame in call.frames():
        yield frame
    call.reply.close_code = 1006


@stream_fault({REPLAY: "resumes", CATCHES_UP: "from-newest"})
async def every_cursor_counts_as_outdated(call):
    async def after_a_notice(messages):
        yield Frame({"op": 1, "t": "#info"}, {"name": "OutdatedCursor"})
        async for message in messages:
            yield message

    if 0 < (cursor := cursor_of(call) or 0) < 2**40:
        call.query["cursor"] = str(max(cursor - 100, 0))
        if (reply := await call.forward()).messages:
            reply.messages = after_a_notice(reply.messages)


@stream_fault({CATCHES_UP: "from-newest"})
async def repeats_a_strangers_event_at_the_seam(call):
    async for frame in call.frames():
        # Its seq is one that no event of this subscription has.
        if cursor_of(call) and touches(frame, "race0a"):
            about = {"seq": 1, "did": "did:web:stranger.test", "time": frame.payload["time"]}
            for _ in range(2):
                yield Frame({"op": 1, "t": "#identity"}, about)
        yield frame
