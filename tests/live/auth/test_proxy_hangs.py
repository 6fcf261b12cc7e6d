"""A proxied call that is never answered, or whose answer is lost."""

import asyncio

from atcontract.client import transport
from tests.rig import Reply, fault

FINDS, WAITS = "proxy.request.app-methods", "proxy.response.after-write"


def test_a_hanging_proxy_is_one_failure(rig, monkeypatch):
    # On a busy machine too, any answer to another request shows that the server is alive.
    monkeypatch.setattr(transport, "_PROMPT", 1)

    @fault({}, on="app.bsky.feed.*")
    async def never_ends_a_feed(call):
        await asyncio.sleep(5)

    report = rig.run(never_ends_a_feed, mode="mutate", only=[FINDS, WAITS], timeout=3)
    assert report[FINDS].verdict == "fail"
    assert [each.id for each in report[FINDS].broken] == ["answered"]
    assert report[WAITS].verdict in ("pass", "skip")
    assert "the service proxy, which does not answer" in report[WAITS].reason


def test_a_query_that_is_sent_again_after_a_gateways_error_is_no_finding(rig):
    @fault({}, on="com.example.atcontract.*")
    async def loses_one_answer(call):
        await call.forward()
        if "item" in call.query and not call.state:
            call.state["lost"] = True
            return Reply(504, body="Timeout")

    report = rig.run(loses_one_answer, mode="mutate", only="proxy.request.forwarded")
    assert report["proxy.request.forwarded"]["arrives"].held
    assert "1 of the requests met" in str(report.notices)
