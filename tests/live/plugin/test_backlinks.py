import asyncio
import threading

import pytest

from atcontract.testing import PdsError
from atcontract.testing.links import links_in
from tests.live.plugin.wire import write
from tests.rig import fault

CLUB, BOOK = "com.example.bookclub.club", "urn:isbn:1"


def test_paths_follow_constellations_syntax():
    record = {
        "text": "not a link",
        "subject": {"uri": "at://did:web:a.test/b.c.d/e"},
        "tags": ["did:web:a.test", ["https://example.com/nested"]],
        "facets": [{"features": [{"$type": "a.b.c#link", "uri": "https://example.com"}]}],
        "embed": {"$type": "a.b.c", "uri": "urn:x"},
    }
    assert [path for path, _ in links_in(record)] == [
        "subject.uri",
        "tags[]",
        "tags[][]",
        "facets[].features[a.b.c#link].uri",
        "embed.uri",
    ]


def test_a_slow_firehose_never_gives_a_stale_answer(connect, models):
    @fault({}, on="sync.subscribeRepos")
    async def lags(call):
        async for frame in call.frames():
            await asyncio.sleep(0.15)
            yield frame

    pds = connect(fault=lags)
    with pds.scenario(1) as scenario:
        (alice,), wait = scenario.accounts, scenario.wait_for_backlinks
        for _ in range(2):
            alice.create(models.Club(name="Club", invited=[alice.did, alice.did]))
        assert len(wait(alice.did, models.Club, ".invited[]")) == 2
        alice.put(models.Reading(book=BOOK))
        with pytest.raises(AssertionError, match="expected 0"):
            wait(BOOK, models.Reading, "book", count=0, timeout=0.3)
        alice.put(models.Reading(book="urn:isbn:2"))
        assert wait(BOOK, models.Reading, "book", count=0) == []
    with pds.scenario(1) as scenario:
        assert scenario.wait_for_backlinks(alice.did, CLUB, "invited[]", count=0, timeout=0) == []


def test_it_waits_for_what_the_apps_own_client_writes_later(connect, server):
    with connect().scenario(1) as scenario:
        (alice,) = scenario.accounts
        later = threading.Timer(0.2, write, (server, alice, CLUB), {"book": BOOK})
        later.start()
        (link,) = scenario.wait_for_backlinks(BOOK, CLUB, "book", count=1)
        later.join()
    assert (link.did, link.collection) == (alice.did, CLUB)


def test_a_failure_says_where_the_links_are(connect, models):
    with connect().scenario(1) as scenario:
        (alice,), wait = scenario.accounts, scenario.wait_for_backlinks
        made = alice.create(models.Club(name="Club", invited=[alice.did]))
        wait(alice.did, CLUB, "invited[]")
        with pytest.raises(AssertionError, match=rf"linked from {CLUB}:invited\[\] \(1\)"):
            wait(alice.did, CLUB, "invited", timeout=0.1)
        with pytest.raises(AssertionError, match=f"expected 2, .* shows 1 .*\n  {made.uri}"):
            wait(alice.did, CLUB, "invited[]", count=2, timeout=0)
        with pytest.raises(ValueError, match="URI or a DID"):
            wait(made, CLUB, "invited[]")


def test_a_silent_firehose_is_blamed(connect, models):
    @fault({}, on="sync.subscribeRepos")
    async def silent(call):
        async for frame in call.frames():
            if frame.type != "#commit":
                yield frame

    with connect(fault=silent).scenario(1) as scenario:
        scenario.accounts[0].put(models.Reading(book=BOOK))
        with pytest.raises(AssertionError, match=r"latest commit of .* has not arrived"):
            scenario.wait_for_backlinks(BOOK, models.Reading, "book", count=0, timeout=0.2)


def test_constellation_is_read_to_its_last_page(connect, models, constellation, monkeypatch):
    monkeypatch.setenv("ATCONTRACT_HEADERS", "X-Bypass: for the PDS alone")
    with connect(backlinks=constellation.url).scenario(2) as scenario:
        alice, bob = scenario.accounts
        first, second, third = (ref.uri for ref in alice.create_many([models.Club(name="C")] * 3))
        late = [first, second, None, None, third, third]
        constellation.links = lambda _: late if len(constellation.requests) > 1 else []
        found = scenario.wait_for_backlinks(bob.did, CLUB, ".invited[]", count=3)
    assert [link.uri for link in found] == [first, second, third]
    request = constellation.requests[0]
    assert request.query["subject"] == bob.did
    assert request.query["source"] == f"{CLUB}:invited[]"
    assert request.query.getall("did") == [alice.did, bob.did]
    assert not {"Authorization", "X-Bypass"} & set(request.headers)


def test_a_deleted_record_in_constellation_does_not_count(connect, constellation):
    with connect(backlinks=constellation.url).scenario(1) as scenario:
        constellation.links = lambda _: [f"at://{scenario.accounts[0].did}/{CLUB}/old"]
        with pytest.raises(AssertionError, match="old, which was deleted"):
            scenario.wait_for_backlinks(BOOK, CLUB, "book", count=1, timeout=0.1)


def test_a_server_that_is_no_index_is_an_error(connect, server):
    with (
        connect(backlinks=server.url).scenario(1) as scenario,
        pytest.raises(PdsError, match="getBacklinks"),
    ):
        scenario.wait_for_backlinks(BOOK, CLUB, "book", count=0)
