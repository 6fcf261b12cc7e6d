"""Streams that differ from the reference's in legal ways raise no finding."""

import asyncio
from itertools import count

import pytest

from atcontract.protocol.frames import Frame
from atcontract.protocol.keys import PrivateKey
from tests.live.firehose.tampering import cursor_of, each_car, stranger, stream_fault, touches
from tests.rig import fault

variation = stream_fault({})


async def renumbered(call, step, start=0):
    """The stream with each seq multiplied by `step` and moved up by `start`."""
    if cursor := cursor_of(call):
        call.query["cursor"] = str(max(cursor - start, 0) // step)
    reply = await call.forward()

    async def frames():
        async for frame in call.frames():
            if "seq" in frame.payload:
                frame.payload["seq"] = start + step * frame.payload["seq"]
            yield frame

    if reply.messages:
        reply.messages = frames()
    return reply


@variation
async def replay_includes_the_cursor(call):
    if cursor_of(call):
        call.query["cursor"] = str(cursor_of(call) - 1)


@variation
async def seqs_are_timestamps(call):
    await renumbered(call, step=1000, start=1_700_000_000_000_000)


@variation
async def unknown_frames_and_fields(call):
    async for frame in call.frames():
        if not frame.is_error:
            yield Frame({"op": 1, "t": "#novelty"}, {"text": "hello"})
            yield Frame({"op": 2}, {})
        frame.payload.pop("rebase", None)
        yield Frame(frame.header | {"via": 1}, frame.payload | {"via": 1})


@variation
async def drops_a_subscriber_once(call):
    async for frame in call.frames():
        yield frame
        if touches(frame, "copy") and call.state.setdefault("dropped", call) is call:
            return


@variation
async def mostly_strangers(call):
    cursor = cursor_of(call) or 0
    reply = await renumbered(call, step=100)

    async def crowded(frames):
        async for frame in frames:
            seq = frame.payload.get("seq", 0)
            for earlier in range(max(seq - 99, cursor + 1), seq):
                yield stranger(earlier)
            yield frame

    if reply.messages:
        reply.messages = crowded(reply.messages)


@variation
async def never_pauses(call):
    """An endless history, and live events as fast as they are read."""
    cursor = cursor_of(call)
    if cursor and cursor > 2**50:
        async for frame in call.frames():
            yield frame
        return
    live = call.state.setdefault("live", count(2**40))
    for seq in live if cursor is None else count(cursor + 1):
        yield stranger(seq)
        await asyncio.sleep(0)


def findings(report):
    return {
        (result.id, result.verdict, result.reason, *(each.id for each in result.broken))
        for result in report.results
        if result.verdict not in ("pass", "skip")
    }


def run(rig, legal, mode):
    skip = "firehose.connection.plain-requests"
    return rig.run(legal, only="firehose", skip=skip, mode=mode)


@pytest.mark.parametrize(
    "legal",
    [
        replay_includes_the_cursor,
        seqs_are_timestamps,
        unknown_frames_and_fields,
        drops_a_subscriber_once,
        mostly_strangers,
    ],
    ids=lambda legal: legal.name.partition("-")[2],
)
def test_no_false_alarm(rig, legal):
    report = run(rig, legal, "mutate")
    assert not findings(report)
    assert report["firehose.write.delivered"]["announced"].held
    assert report["firehose.cursor.catches-up"]["from-newest"].held
    assert report["firehose.commit.inversion"]["gives-prev-data"].held


@variation
async def frames_are_late(call):
    await asyncio.sleep(1.2)
    async for frame in call.frames():
        yield frame


def test_frames_later_than_the_time_limit_change_no_verdict(rig):
    only = ["firehose.cursor.future", "firehose.commit.", "firehose.frame."]
    prompt, late = (rig.run(each, only=only, timeout=1) for each in (None, frames_are_late))
    assert [r.verdict for r in late.results] == [r.verdict for r in prompt.results]


@variation
async def sends_nothing(call):
    await asyncio.Event().wait()
    yield


def test_a_stream_with_no_frame_at_all_is_an_error_and_no_failure(rig):
    result = rig.run(sends_nothing, only="firehose.cursor.future", timeout=0.5).results[0]
    assert result.verdict == "error" and "ignores cursors" in result.reason


@fault({}, on=["repo.putRecord", "repo.deleteRecord"])
async def commits_when_nothing_changes(call):
    if "commit" not in (reply := await call.success()).json:
        empty = await call.xrpc("repo.applyWrites", {"repo": call.json["repo"], "writes": []})
        reply.json["commit"] = empty.json["commit"]


def test_empty_commits_are_no_fault(rig):
    only = ["firehose.commit.", "firehose.write.", "repo.put.", "repo.delete.", "repo.commit."]
    assert not findings(rig.run(commits_when_nothing_changes, only=only, mode="mutate"))


def test_endless_stream_is_only_sampled(rig):
    # A run that waited for this window would take an hour.
    skip = "firehose.connection.plain-requests"
    report = rig.run(never_pauses, only="firehose", skip=skip, idle_window=3600, max_time=60)
    assert not findings(report) and not report.problems
    assert report["firehose.cursor.replay"]["resumes"].held
    assert report["firehose.cursor.absent"]["live-only"].held


@each_car("#commit", {})
def signed_by_another_key(car, *_):
    car.sign(PrivateKey.generate())


def test_without_a_key_history_only_the_newest_commit_is_blamed(rig):
    id = "firehose.commit.signature"
    result = rig.run(signed_by_another_key, only=id, plc_url=None)[id]
    assert [(each.id, each.times_broken) for each in result.broken] == [("newest", 1)]
