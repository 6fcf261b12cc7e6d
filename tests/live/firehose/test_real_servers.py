"""Tier 2 against real servers. Each finding is also confirmed without the checks."""

import asyncio
from datetime import UTC, datetime

import aiohttp
import pytest

import atcontract
from atcontract.protocol.frames import decode_frame
from atcontract.protocol.tid import tid_time
from tests.rig import fault, others
from tests.rig.outcome import broken
from tests.rig.wire import SignedIn

SUBSCRIBE = "/xrpc/com.atproto.sync.subscribeRepos"
PLAIN = "firehose.connection.plain-requests"
WRONG_STATUSES = {(PLAIN, "upgrade-required"), (PLAIN, "method-not-allowed")}


def broken_on(server, **options):
    report = atcontract.check(server.url, only="firehose", **server.options() | options)
    return broken(report)


def first_commits(server, count):
    async def read():
        commits = []
        async with (
            asyncio.timeout(10),
            aiohttp.ClientSession() as session,
            session.ws_connect(f"{server.url}{SUBSCRIBE}?cursor=0") as socket,
        ):
            while len(commits) < count:
                frame = decode_frame(await socket.receive_bytes())
                commits += [frame.payload] * (frame.type == "#commit")
        return commits

    return asyncio.run(read())


def test_reference(rig, tmp_path):
    assert broken_on(rig, mode="mutate", state_dir=tmp_path) == WRONG_STATUSES


def test_old_reference_predates_sync_1_1(old_reference, tmp_path):
    assert broken_on(old_reference, mode="mutate", state_dir=tmp_path) == WRONG_STATUSES | {
        ("firehose.commit.inversion", "prev-data"),
        ("firehose.commit.ops", "prev"),
        ("firehose.event.fields", "no-blobs"),
    }
    commits = first_commits(old_reference, 6)
    changes = [op for commit in commits for op in commit["ops"] if op["action"] != "create"]
    assert changes and not any("prev" in op for op in changes)
    assert not any("prevData" in commit for commit in commits)
    assert any(commit["blobs"] for commit in commits)


@pytest.fixture(scope="module")
def own_arroba():
    """Not the shared one, since racing writes can fork its repository."""
    with others.arroba() as server:
        yield server


def test_arroba_read_only(own_arroba):
    assert broken_on(own_arroba) == {
        ("firehose.commit.chain", "since-given"),
        (PLAIN, "upgrade-required"),
        (PLAIN, "error-body"),
    }
    commits = first_commits(own_arroba, 3)
    assert [commit["since"] for commit in commits] == [None] * 3


def test_arroba_writes(own_arroba, tmp_path):
    # How its racing writes go wrong differs from run to run.
    found = broken_on(own_arroba, mode="mutate", state_dir=tmp_path, timeout=3)
    assert ("firehose.write.delivered", "refusals-unseen") in found
    assert ("firehose.write.delivered", "rev-is-now") in found
    assert tid_time(first_commits(own_arroba, 1)[0]["rev"]) < datetime(1971, 1, 1, tzinfo=UTC)
    assert delete_and_look(own_arroba) == (400, False)


def delete_and_look(server):
    """The status that deleting a record gets, and whether the record is still there."""
    place = {"repo": server.account.did, "collection": "com.example.note", "rkey": "gone"}
    send = SignedIn(server.url, server.account).send
    assert send("repo.putRecord", place | {"record": {"$type": place["collection"]}}).status == 200
    return send("repo.deleteRecord", place).status, send("repo.getRecord", **place).status == 200


def test_arroba_broadcasts_oversized_commits(tmp_path):
    options = {"mode": "mutate", "allow_load": True, "disposable_account": True}
    with others.arroba() as server:
        id = "load.commit.limits"
        report = atcontract.check(
            server.url, only=id, state_dir=tmp_path, **options | server.options()
        )
    assert {each.id for each in report[id].broken} == {"blocks", "frame"}


def test_a_subscription_that_starts_late_costs_no_verdict(rig):
    @fault({}, on="sync.subscribeRepos")
    async def starts_after_the_first_write(call):
        started = False
        async for frame in call.frames():
            if started:
                yield frame
            started |= any("atcontract" in op["path"] for op in frame.payload.get("ops", ()))

    options = {"mode": "mutate", "allow_load": True, "timeout": 5}
    report = rig.run(starts_after_the_first_write, only="load.commit.limits", **options)
    assert report.counts == {"pass": 1}
