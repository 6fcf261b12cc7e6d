"""What the transport does about gateways, rate limits, hangs and slow links."""

import asyncio
import tempfile
import time
from collections import Counter
from contextlib import asynccontextmanager
from email.utils import formatdate
from itertools import count

import pytest
from aiohttp import web
from multidict import CIMultiDict

from atcontract.client import link, rate_limit, transport
from atcontract.client.errors import (
    BrokenOff,
    Forbidden,
    GatewayError,
    Hung,
    NoAnswer,
    RateLimited,
    TimedOut,
    TooLarge,
)
from atcontract.client.exchange import Exchange, Request
from atcontract.client.hosting import Response, listening
from atcontract.client.network import Network
from atcontract.client.transport import Transport
from atcontract.client.xrpc import Xrpc

OK = Response(b"{}")
BAD_GATEWAY = Response(b"<html>", 502)


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    hurried = {kind: (0,) * len(pauses) for kind, pauses in transport._PAUSES.items()}
    monkeypatch.setattr(transport, "_PAUSES", hurried)


@asynccontextmanager
async def serving(handler, readonly=False, **network):
    """Yields a client of the server, and the requests that reach it."""
    seen = []

    async def answer(request):
        seen.append(request)
        return await handler(request)

    async with (
        listening(answer) as port,
        Transport(f"http://127.0.0.1:{port}", Network(**network), readonly=readonly) as sender,
    ):
        yield Xrpc(sender, sender.target), seen


def in_turn(*answers):
    """None hangs up. The last answer goes on being given."""
    turns = count()

    async def answer(request):
        reply = answers[min(next(turns), len(answers) - 1)]
        if reply is None:
            request.transport.close()
        return reply or OK

    return answer


async def test_a_read_is_retried_with_new_credentials_and_observed_once():
    proofs, observed = count(), []

    async def prove(request, send):
        return await send(request.with_headers({"DPoP": str(next(proofs))}))

    async with serving(in_turn(BAD_GATEWAY, None, Response(status=522), OK)) as (server, seen):
        server.transport.observers.append(observed.append)
        assert observed == [] and (await server.using(prove).query("a")).ok
    assert [request.headers["DPoP"] for request in seen] == ["0", "1", "2", "3"]
    assert ([reply.status for reply in observed], server.transport.retries) == ([200], 3)


@pytest.mark.parametrize(
    ("method", "options", "sent"),
    [
        ("GET", {}, 6),
        ("GET", {"headers": {"DPoP": "once"}}, 1),
        ("POST", {}, 1),
        ("POST", {"repeatable": True}, 6),
    ],
)
async def test_a_gateway_that_persists_or_meets_a_write_is_inconclusive(method, options, sent):
    async with serving(in_turn(BAD_GATEWAY)) as (server, seen):
        with pytest.raises(GatewayError, match="a gateway answered 502"):
            await server.fetch(method, "/", **options)
        assert (len(seen), server.transport.retries) == (sent, 0)
        with pytest.raises(GatewayError):
            (await server.fetch(method, "/", retry=False)).need(dict)


async def test_the_servers_own_502_is_an_answer_but_the_directorys_403_is_not():
    async with serving(in_turn(Response(b'{"error":"UpstreamFailure"}', 502))) as (server, seen):
        assert ((await server.query("a")).status, len(seen)) == (502, 1)
    async with serving(in_turn(Response(status=403))) as (server, _):
        with pytest.raises(GatewayError, match="PLC directory answered 403"):
            await server.fetch("GET", "/did:plc:abc")


async def test_an_upgrade_is_retried():
    async def flaky(request):
        if len(seen) < 3:
            return BAD_GATEWAY
        await (socket := web.WebSocketResponse()).prepare(request)
        await socket.send_bytes(await socket.receive_bytes())
        return socket

    async with serving(flaky) as (server, seen), server.subscribe("a") as socket:
        await socket.ping()
        await socket.send(b"echo")
        assert ((await socket.receive()).data, socket.pongs) == (b"echo", 1)


NOW = 1_800_000_000


@pytest.mark.parametrize(
    "headers",
    [
        {"RateLimit-Reset": "20"},
        {"RateLimit-Reset": str(NOW + 20)},
        {"X-RateLimit-Reset": str((NOW + 20) * 1000)},
        {"RateLimit": '"writes";r=0;t=20'},
    ],
)
def test_a_reset_is_read_by_the_servers_clock(headers):
    headers = CIMultiDict(headers, Date=formatdate(NOW, usegmt=True))
    assert rate_limit.seconds_to_reset(Exchange(Request("GET", ""), 429, headers)) == 20


async def many(server, number=200):
    calls = (server.query(f"method{each % 20}") for each in range(number))
    return await asyncio.gather(*calls, return_exceptions=True)


@pytest.mark.parametrize("headers", [{}, {"RateLimit-Reset": "0.4"}])
async def test_requests_wait_out_a_limit_together(headers):
    async def limited(_):
        refused.append(time.monotonic())
        return Response(status=429, headers=headers) if len(refused) <= 17 else OK

    refused = []
    async with serving(limited) as (server, seen):
        assert {reply.status for reply in await many(server)} == {200}
    assert len(seen) == 217
    assert refused[17] - refused[0] >= 0.25


@pytest.mark.parametrize("headers", [{}, {"RateLimit-Reset": "3600"}])
async def test_a_lasting_limit_gets_few_requests(headers, monkeypatch):
    monkeypatch.setattr(rate_limit, "MAX_WAIT", 0.5)
    async with serving(in_turn(Response(status=429, headers=headers))) as (server, seen):
        assert {type(problem) for problem in await many(server)} == {RateLimited}
    assert len(seen) < 30


async def test_a_limit_on_one_callers_writes_holds_nothing_else_back():
    async def limited(request):
        spent = request.method == "POST" and request.headers["Authorization"] == "Bearer spent"
        return Response(status=429, headers={"Retry-After": "3600"}) if spent else OK

    async with serving(limited) as (server, seen):
        for _ in range(10):
            with pytest.raises(RateLimited, match="in 60 minutes"):
                await server.bearer("spent").procedure("write")
        assert len(seen) == 3
        assert (await server.bearer("other").procedure("write")).ok
        assert (await server.bearer("spent").query("read")).ok


async def test_one_hanging_endpoint_leaves_the_others_alone(monkeypatch):
    monkeypatch.setattr(transport, "_PROMPT", 0.5)
    monkeypatch.setattr(link, "MAX_FAILURES", 2)

    async def partly(request):
        return await asyncio.Future() if request.path.endswith("hangs") else OK

    async with serving(partly, timeout=1, concurrency=4) as (server, seen):
        hanging = [asyncio.create_task(server.query("hangs")) for _ in range(8)]
        await asyncio.sleep(0)
        assert (await server.query("works")).ok
        assert not any(task.done() for task in hanging)
        problems = await asyncio.gather(*hanging, return_exceptions=True)
        assert (await server.query("works")).ok
    assert (type(problems[0]), problems[0].request.nsid) == (Hung, "hangs")
    assert "gave up on" in str(problems[-1])
    assert Counter(request.path for request in seen)["/xrpc/hangs"] < 8


async def test_a_server_that_answers_nothing_does_not_hang_on_one_endpoint():
    async with serving(lambda _: asyncio.Future(), timeout=0.1) as (server, _):
        with pytest.raises(TimedOut) as raised:
            await server.query("a")
    assert not isinstance(raised.value, Hung)
    assert transport.latest_exchange.get().status == 0


def trickling(piece, pieces, length=None):
    async def answer(request):
        response = web.StreamResponse()
        response.content_length = length
        await response.prepare(request)
        for _ in range(pieces):
            await response.write(piece)
            await asyncio.sleep(0.05)
        if length:
            request.transport.close()
        return response

    return answer


async def test_a_slow_transfer_outlasts_the_timeout_but_a_drip_does_not():
    async with serving(trickling(bytes(8192), 16), timeout=0.5) as (server, _):
        assert (await server.query("a")).seconds > 0.5
    async with serving(trickling(b" ", 100), timeout=0.2) as (server, _):
        with pytest.raises(TimedOut):
            await server.query("a")


async def test_a_download_goes_to_a_file_within_its_own_limit(monkeypatch):
    monkeypatch.setattr("atcontract.client.memory.MAX_RUN_BYTES", 100)
    with tempfile.TemporaryFile() as file:
        async with serving(in_turn(BAD_GATEWAY, Response(b"x" * 5000))) as (server, _):
            reply = await server.query("a", into=file)
            assert (reply.body, reply.request.audited, file.read()) == (b"", False, b"x" * 5000)
            with pytest.raises(TooLarge, match="4,999 bytes"):
                await server.query("a", into=file, max_body=4999)
        async with serving(trickling(b"half", 1, length=8)) as (server, _):
            with pytest.raises(BrokenOff):
                await server.query("a", into=file)


async def test_a_body_can_go_in_chunks_and_a_header_twice():
    async def echo(request):
        return Response(await request.content.read())

    async with serving(echo) as (server, seen):
        body, twice = bytes(range(256)) * 200, {"DPoP": "a", "dpop": "b"}
        assert (await server.procedure("a", body=body, headers=twice, chunked=True)).body == body
    headers = seen[0].headers
    assert (headers.getall("DPoP"), "Content-Length" in headers) == (["a", "b"], False)


async def test_a_read_only_transport_sends_no_password():
    async with serving(in_turn(OK), readonly=True) as (server, seen):
        server.transport.secrets.add("the real one")
        with pytest.raises(Forbidden, match="no password"):
            await server.basic("the real one").query("a")
        for _ in range(2):
            await server.basic("a wrong guess").query("a")
    assert len(seen) == 2


async def test_an_alias_leads_to_the_targets_port():
    async with serving(in_turn(OK), headers={"X-Key": "secret"}) as (server, seen):
        server.transport.alias("https://pds.test")
        await Xrpc(server.transport, "https://pds.test").bearer("token").procedure("a")
        await server.fetch("GET", "https://alice.pds.test/.well-known/atproto-did")
        for method, url in [("POST", "https://alice.pds.test"), ("GET", "https://otherpds.test")]:
            with pytest.raises(Forbidden):
                await server.fetch(method, url)
    assert [(each.host, each.headers.get("X-Key")) for each in seen] == [
        ("pds.test", "secret"),
        ("alice.pds.test", None),
    ]


async def test_a_dead_server_is_given_up():
    async with serving(in_turn(None)) as (server, _):
        problems = await many(server, 100)
    assert all(isinstance(problem, NoAnswer) for problem in problems)
    assert any("gave up on" in str(problem) for problem in problems)
