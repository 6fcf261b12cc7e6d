"""A connection that the link ends says nothing about the server."""

from collections import Counter

from tests.live.firehose.tampering import STREAM
from tests.rig import fault

CHECKS = [
    "firehose.connection.ignores-input",
    "firehose.connection.keep-alive",
    "firehose.cursor.replay",
    "firehose.cursor.future",
]


def dropping(connections):
    """The first connections with each cursor end at once, with no close frame."""
    seen = Counter()

    @fault({}, on=STREAM)
    async def drop(call):
        if call.is_upgrade:
            seen[cursor := call.query.get("cursor")] += 1
            if seen[cursor] <= connections:
                reply = await call.forward()
                reply.messages, reply.close_code, reply.answers_pings = nothing(), 1006, False

    return drop


async def nothing():
    return
    yield


def test_two_dropped_connections_change_no_verdict(rig):
    def outcomes(link):
        report = rig.run(link, only=CHECKS)
        return {(r.id, e.id): e.held for r in report.results for e in r.expectations}

    assert outcomes(dropping(2)) == outcomes(None)
