"""The client against a stream that never pauses and never listens."""

import asyncio
from contextlib import asynccontextmanager, suppress
from itertools import count

import pytest
from aiohttp import web

from atcontract.client import firehose
from atcontract.client.errors import Inconclusive
from atcontract.client.hosting import listening
from atcontract.client.transport import Transport
from atcontract.client.xrpc import Xrpc
from tests.live.firehose.tampering import stranger


async def flood(request):
    socket = web.WebSocketResponse()
    await socket.prepare(request)
    with suppress(ConnectionError):
        for seq in count(1):
            await socket.send_bytes(stranger(seq))
            await asyncio.sleep(0)
    return socket


@asynccontextmanager
async def flooding():
    async with (
        asyncio.timeout(30),
        listening(flood) as port,
        Transport(f"http://127.0.0.1:{port}") as transport,
    ):
        yield Xrpc(transport, transport.target)


async def test_leaving_does_not_wait_for_the_end_of_a_replay():
    async with flooding() as server, firehose.subscribe(server, 0) as subscription:
        assert (await subscription.next(10)).seq == 1


async def test_only_followed_accounts_are_kept(monkeypatch):
    monkeypatch.setattr(firehose, "MAX_RECENT_BYTES", 100_000)
    monkeypatch.setattr(firehose, "MAX_OLDER_BYTES", 100_000)
    async with flooding() as server, firehose.open_firehose(server, 10) as shared:
        start = shared.mark()
        feed = shared.follow("did:web:stranger7.example.com")
        await feed.wait(lambda event: event.seq == 2007)
        assert [event.seq for event in feed.events[:3]] == [7, 1007, 2007]
        assert len(shared.recent) < 50
        assert await feed.wait(lambda event: event.type == "#commit", within=0.05) is None
        with pytest.raises(Inconclusive, match="too busy"):
            shared.follow(feed.did, since=start)


async def test_the_look_back_reaches_past_what_is_kept_decoded(monkeypatch):
    monkeypatch.setattr(firehose, "MAX_RECENT_BYTES", 100_000)
    async with flooding() as server, firehose.open_firehose(server, 10) as shared:
        await shared.wait_for(lambda: shared.recent[-1] if shared.mark() > 1500 else None, 10)
        feed = shared.follow("did:web:stranger7.example.com", since=0)
        assert [event.seq for event in feed.events[:2]] == [7, 1007]


async def test_a_wait_on_a_stream_that_stays_behind_is_inconclusive():
    async with flooding() as server, firehose.open_firehose(server, 0.2) as shared:
        with pytest.raises(Inconclusive, match="more than this link could bring"):
            await shared.follow("did:web:nobody.example.com").wait(bool)
