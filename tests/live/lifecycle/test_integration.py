"""Integration mode, against the stand-in relay."""

from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

import pytest

from tests.faults.integration import KNOWN, REVISION, SEQUENCE, bot_filter_blocks_the_relay
from tests.live.lifecycle.relay import Relay, start
from tests.rig import fault
from tests.rig.reference import Rig

LISTINGS = ["integration.listing.hosts", "integration.listing.collection"]


@pytest.fixture(scope="module")
def network():
    """The reference, which passes methods that it does not serve to the relay."""
    with ExitStack() as held:
        relay = Relay()
        url = start(held, relay)
        settings = {"PDS_BSKY_APP_VIEW_URL": url, "PDS_BSKY_APP_VIEW_DID": "did:web:relay.test"}
        rig = held.enter_context(Rig(second_pds=False, settings=settings))
        relay.server = rig.url
        yield rig, relay, {"upstream": url}


def test_a_healthy_network_passes_and_the_relay_is_only_read(network):
    rig, relay, options = network
    report = rig.run(only="integration.", mode="mutate", **options)
    assert len(report.results) == 6
    assert all(each.held for result in report.results for each in result.expectations)
    assert relay.methods == {"GET"}


def test_a_listing_spoiled_on_its_way_through_the_target(network):
    rig, _, options = network

    @fault({}, on=["sync.listHosts", "sync.listReposByCollection"])
    async def spoils(call):
        reply = await call.success()
        reply.json = {name: [{}] for name in reply.json}

    report = rig.run(spoils, only=LISTINGS, mode="mutate", **options)
    for id in LISTINGS:
        held = {each.id: each.held for each in report[id].expectations}
        assert held == {"listed": True, "passed-on": False, "well-formed": False}


def test_an_unknown_host_is_told_how_to_ask_for_a_crawl(network):
    rig, _, options = network
    report = rig.run(bot_filter_blocks_the_relay, only="integration.host.known", **options)
    (finding,) = report["integration.host.known"]["known"].findings
    hostname = rig.url.removeprefix("http://")
    request = f"{options['upstream']}/xrpc/com.atproto.sync.requestCrawl"
    assert f"""curl {request} --json '{{"hostname":"{hostname}"}}'""" in finding.note


@pytest.fixture
def told(network):
    """Runs one check while the relay answers one method with other fields."""
    rig, relay, options = network

    def run(id, method, **fields):
        relay.overrides = {method: fields}
        return rig.run(only=id, timeout=3, **options)[id]

    yield run
    relay.overrides = {}


def test_a_cursor_that_trails_on_a_quiet_host_is_not_behind(network):
    rig, _, options = network

    @fault({}, on="sync.subscribeRepos")
    async def quiet_for_years(call):
        async for frame in call.frames():
            frame.payload["time"] = "2024-01-01T00:00:00.000Z"
            yield frame

    assert rig.run(quiet_for_years, only=SEQUENCE, **options)[SEQUENCE]["not-behind"].held


def test_idle_is_a_finding_only_where_the_relay_has_hung_up(told):
    assert told(KNOWN, "getHostStatus", status="idle")["followed"].held
    (finding,) = told(KNOWN, "getHostStatus", status="idle", seq=10**9)["followed"].findings
    assert "requestCrawl" in finding.note


def test_an_idle_relay_has_not_five_minutes_to_show_that_it_reads(network):
    rig, relay, options = network

    @fault({}, on="sync.subscribeRepos")
    async def a_minute_ago(call):
        async for frame in call.frames():
            frame.payload["time"] = (datetime.now(UTC) - timedelta(minutes=1)).isoformat()
            yield frame

    host, account = {"status": "idle", "seq": 1}, {"rev": "2" * 13}
    relay.overrides = {"getHostStatus": host, "getRepoStatus": account}
    report = rig.run(a_minute_ago, only=KNOWN, **options)
    relay.overrides = {}
    assert report[KNOWN]["followed"].held is False


@pytest.mark.parametrize("id", [SEQUENCE, LISTINGS[0]])
def test_a_relay_with_no_cursor_yet_is_no_finding(told, id):
    result = told(id, "getHostStatus", seq=-1)
    assert result.verdict == "skip" and "no cursor" in result.reason


def test_an_account_past_the_limit_of_its_host(told):
    result = told(REVISION, "getRepoStatus", active=False, status="throttled", rev=None)
    assert "accounts for a host" in result["active"].findings[0].note


def test_an_account_whose_every_commit_was_dropped(told):
    assert told(REVISION, "getRepoStatus", rev=None)["caught-up"].held is False
