"""A proxied call that is never answered."""

import asyncio

from atcontract.client import transport
from tests.rig import fault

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
