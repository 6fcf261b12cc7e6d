"""A server that tries to use up the checker's time or memory."""

from itertools import count

import pytest

from atcontract.client import transport
from tests.live.hostile import behaviours as b
from tests.live.hostile.capped import survive
from tests.rig import fault

BODIES = {
    "endless": ([b.endless], "over the limit of 4,194,304 bytes"),
    "bomb": ([b.bomb, b.false_encoding], "over the limit of 4,194,304 bytes"),
    "deep": ([b.nested(250), b.nested(900), b.nested(100_000), b.deep_car], "than 256 levels"),
    "swelling": ([b.swelling, b.swelling_car], "over 200,000 values"),
    "wide": ([b.wide_text], "the run holds its limit"),
    "secrets": ([b.countless_secrets], "bytes of secrets"),
}
STREAMS = {
    "giant": ([b.giant_frame, b.deep_frames], "a frame is over the limit"),
    "swelling": ([b.swelling_frames, b.crowded_frames], "over 200,000 values"),
}


def run(rig, misbehaviour, **options):
    with rig.under(misbehaviour):
        return survive(rig.url, **rig.options() | {"idle_window": 0.3} | options)


@pytest.mark.parametrize(("answers", "reason"), BODIES.values(), ids=BODIES)
def test_an_answer_past_a_limit_is_an_error(rig, answers, reason):
    assert reason in run(rig, b.hostile(answers)).reasons


@pytest.mark.parametrize(("streams", "reason"), STREAMS.values(), ids=STREAMS)
def test_a_frame_past_a_limit_is_an_error(rig, streams, reason):
    assert reason in run(rig, b.hostile(streams=streams), only="firehose.").reasons


def test_a_slow_answer_is_an_error(rig):
    outcome = run(rig, b.hostile([b.dripping, b.silent]), timeout=1)
    assert "no full answer in 1 s" in outcome.reasons
    assert outcome.status == 3


def test_countless_mistakes_are_one_finding(rig):
    listing = "contract.com.atproto.repo.listRecords"
    outcome = run(rig, b.hostile([b.countless_mistakes]), only=listing)
    assert outcome.verdicts[listing] == "fail"


def test_loops_and_streams_that_never_pause_are_left_in_time(rig):
    loops = b.hostile([b.cursor_loop] * 9 + [b.redirect_loop], [b.flood, b.large_frames])
    outcome = run(rig, loops, timeout=2, max_time=200)
    assert outcome.report["problems"] == []


def test_a_writing_run_outlasts_every_kind_of_stream(rig):
    streams = [b.flood, b.large_frames, b.closing_at_once, b.deep_frames]
    outcome = run(rig, b.hostile(streams=streams), mode="mutate", only="firehose.", timeout=2)
    assert outcome.report["problems"] == outcome.report["leftovers"] == []


@pytest.mark.parametrize("death", [lambda call: call.hang_up(), b.silent], ids=["gone", "frozen"])
def test_a_server_that_dies_leaves_a_list_of_what_is_left(rig, death):
    calls = count()

    @fault({})
    async def dies(call):
        call.state["wrote"] = call.state.get("wrote") or call.path.endswith("createRecord")
        if call.state["wrote"] and next(calls) > 30:
            await death(call)

    outcome = run(rig, dies, mode="lifecycle", timeout=2)
    assert "gave up on" in outcome.reasons
    assert "kept for `atcontract cleanup`" in outcome.report["leftovers"][0]


def test_a_clean_up_that_the_server_drags_out_is_cut_off(rig, monkeypatch):
    monkeypatch.setattr(transport, "CLEAN_UP_TIMEOUTS", 0.1)
    emptied = set()

    @fault({}, on="repo.describeRepo")
    async def lists_collections_without_end(call):
        reply = await call.success()
        reply.json["collections"] = [f"com.example.c{n}.note" for n in range(50_000)]

    @lists_collections_without_end.also("repo.listRecords")
    async def _(call):
        emptied.add(call.query["collection"])

    options = {"mode": "mutate", "only": "repo.swap.record", "timeout": 20}
    report = rig.run(lists_collections_without_end, admin_password=None, mailbox=None, **options)
    assert report.leftovers
    assert 0 < len(emptied) < 50_000


def test_a_run_cut_off_amid_dripping_answers_ends_quietly(rig):
    # The run's limit is below a request's, so one dripping answer is enough to reach it.
    limits = {"timeout": 1.5, "max_time": 1.4}
    outcome = run(rig, b.hostile([b.dripping, *[b.cursor_loop] * 20]), mode="lifecycle", **limits)
    assert "(--max-time)" in outcome.report["problems"][-1]
