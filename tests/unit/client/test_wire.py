"""The bytes that the transport sends, and the answers that it can read."""

import asyncio
import gzip
import ssl
import zlib
from contextlib import asynccontextmanager, suppress

import pytest
import trustme
from hypothesis import given, settings
from hypothesis import strategies as st

from atcontract.client.errors import BrokenOff, NoAnswer
from atcontract.client.exchange import Request
from atcontract.client.network import Network
from atcontract.client.socket import UpgradeRefused
from atcontract.client.transport import Transport

OK = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"
CHUNKED = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"


@asynccontextmanager
async def raw_server(*pieces, close=False, tls=None):
    """Answers every request with `pieces`. Yields its port and each connection's requests."""
    connections = []

    async def serve(reader, writer):
        connections.append(heads := [])
        with suppress(asyncio.IncompleteReadError, asyncio.CancelledError, OSError):
            while not (close and heads):
                heads.append(await reader.readuntil(b"\r\n\r\n"))
                if heads[-1].startswith(b"CONNECT"):
                    writer.write(b"HTTP/1.1 200 Established\r\n\r\n")
                    await writer.start_tls(tls)
                    continue
                for piece in pieces:
                    writer.write(piece)
                    await asyncio.sleep(0)
        writer.close()

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        yield server.sockets[0].getsockname()[1], connections


async def answer_to(*pieces, method="GET"):
    async with (
        raw_server(*pieces, close=True) as (port, _),
        Transport(f"http://127.0.0.1:{port}") as transport,
    ):
        return await transport.send(Request(method, transport.target))


def encoded(encoding, body):
    head = b"HTTP/1.1 200 OK\r\nContent-Encoding: %b\r\nContent-Length: %d\r\n\r\n"
    return head % (encoding, len(body)) + body


async def test_a_request_goes_as_written_and_nothing_is_remembered_but_the_connection():
    answer = b"HTTP/1.1 302 Found\r\nLocation: http://[\r\nSet-Cookie: a=1\r\nSet-Cookie: b=2\r\n"
    async with (
        raw_server(answer + b"Content-Length: 0\r\n\r\n") as (port, connections),
        Transport(f"http://127.0.0.1:{port}", Network(headers={"X-Key": "k"})) as transport,
    ):
        request = Request("POST", f"{transport.target}/a/../%7e?b=%zz&c=[|]", {"accept": "a/b"})
        for _ in range(2):
            reply = await transport.send(request)
    head = (
        f"POST /a/../%7e?b=%zz&c=[|] HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\nContent-Length: 0\r\n"
        "User-Agent: atcontract\r\n"
        "Accept-Encoding: gzip, deflate\r\nX-Key: k\r\naccept: a/b\r\n\r\n"
    )
    assert connections == [[head.encode()] * 2]
    assert (reply.status, reply.headers.getall("set-cookie")) == (302, ["a=1", "b=2"])


READABLE = {
    "until the end": b"HTTP/1.0 200 OK\r\n\r\nok",
    "chunks and trailers": CHUNKED + b"1\r\no\r\n1\r\nk\r\n0\r\nLate: 1\r\n\r\n",
    "after early hints": b"HTTP/1.1 103 Early Hints\r\nLate: 1\r\n\r\n" + OK,
    "before rubbish": OK + b"rubbish",
    "bare line feeds": b"HTTP/1.1 200 OK\nContent-Length: 2\n\nok",
    "two gzip members": encoded(b"gzip", gzip.compress(b"o") + gzip.compress(b"k")),
    "deflate": encoded(b"deflate", zlib.compress(b"ok")),
    "bare deflate": encoded(b"deflate", zlib.compress(b"ok", wbits=-15)),
}


@pytest.mark.parametrize("answer", READABLE.values(), ids=READABLE)
async def test_an_answer_is_read_however_it_is_framed_and_split(answer):
    for pieces in ([answer], [bytes([byte]) for byte in answer]):
        reply = await answer_to(*pieces)
        assert (reply.status, reply.body, "Late" in reply.headers) == (200, b"ok", False)


async def test_the_answer_to_head_has_no_body():
    assert (await answer_to(OK[:-2], method="HEAD")).headers["Content-Length"] == "2"


@pytest.mark.parametrize(
    ("answer", "kind", "why"),
    [
        (OK[:-1], BrokenOff, "broke off"),
        (CHUNKED + b"2\r\nok\r\n", BrokenOff, "broke off"),
        (encoded(b"gzip", gzip.compress(b"ok")[:-3]), BrokenOff, "broke off"),
        (encoded(b"br", b"ok"), BrokenOff, "not asked for"),
        (b"SSH-2.0-OpenSSH\r\n", NoAnswer, "not valid HTTP"),
        (b"HTTP/1.1 200 OK\r\nA: " + b"a" * 2**20, NoAnswer, "headers are over"),
        (CHUNKED + b"0\r\nA: " + b"a" * 2**20, NoAnswer, "trailers are over"),
    ],
    ids=range(7),
)
async def test_a_broken_answer_says_how(answer, kind, why):
    with pytest.raises(kind, match=why):
        await answer_to(answer)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.sampled_from(list(READABLE.values())), st.integers(0, 80), st.binary(max_size=4))
def test_a_damaged_answer_is_read_or_refused(answer, place, damage):
    try:
        reply = asyncio.run(answer_to(answer[:place] + damage + answer[place + 2 :]))
    except NoAnswer as problem:
        assert str(problem).partition(": ")[2]
    else:
        assert reply.status > 100


async def test_a_refused_upgrade_keeps_its_body():
    refusal = CHUNKED.replace(b"200", b"400") + b'e\r\n{"error":"No"}\r\n0\r\n\r\n'
    async with raw_server(refusal) as (port, _), Transport(f"http://127.0.0.1:{port}") as transport:
        with pytest.raises(UpgradeRefused, match="400 No"):
            async with transport.connect(Request("GET", transport.target)):
                pass


@pytest.mark.parametrize("scheme", ["http", "https"])
async def test_a_proxy_gets_its_password_and_the_server_does_not(scheme, tmp_path):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("pds.localhost").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    async with raw_server(OK, tls=tls) as (port, connections):
        network = Network(proxy=f"http://me:p%40ss@127.0.0.1:{port}", ca_file=tmp_path / "ca.pem")
        async with Transport(f"{scheme}://pds.localhost", network) as transport:
            reply = await transport.send(Request("GET", f"{transport.target}/a"))
    assert (reply.body, bool(reply.certificate_period)) == (b"ok", scheme == "https")
    seen = [(head.partition(b" HTTP")[0], b"Basic bWU6cEBzcw==" in head) for head in connections[0]]
    tunnelled = [(b"CONNECT pds.localhost:443", True), (b"GET /a", False)]
    assert seen == (tunnelled if scheme == "https" else [(b"GET http://pds.localhost/a", True)])
