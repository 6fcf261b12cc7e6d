"""The proxy is faithful until a fault says otherwise."""

import aiohttp
import pytest

from atcontract.protocol.errors import ProtocolError
from atcontract.protocol.frames import decode_frame
from atcontract.protocol.repo import verify_repo
from tests.rig import Reply, error, fault

DESCRIBE = "/xrpc/com.atproto.server.describeServer"
STREAM = "/xrpc/com.atproto.sync.subscribeRepos"


@pytest.fixture
async def http(rig):
    async with aiohttp.ClientSession(rig.url) as session:
        yield session


async def export(http, did):
    return await (await http.get("/xrpc/com.atproto.sync.getRepo", params={"did": did})).read()


@pytest.mark.parametrize(
    ("method", "path", "body"),
    [
        ("GET", DESCRIBE, None),
        ("HEAD", DESCRIBE, None),
        ("OPTIONS", DESCRIBE, None),
        (
            "GET",
            "/xrpc/com.atproto.repo.listRecords?repo=alice.test&collection=com.example.seed.note",
            None,
        ),
        ("GET", "/.well-known/oauth-authorization-server", None),
        ("GET", STREAM, None),
        ("POST", "/xrpc/com.atproto.server.createSession", b"{"),
        ("POST", "/xrpc/com.atproto.server.createSession", b" " * 200_000),
    ],
    ids=lambda value: str(value)[-20:],
)
async def test_without_a_fault_it_answers_as_the_server_does(rig, method, path, body):
    answers = []
    for url in (rig.url, rig.stack.direct_url):
        headers = {"Content-Type": "application/json"}
        async with aiohttp.request(method, url + path, data=body, headers=headers) as reply:
            passing = {"date", "connection", "keep-alive"}
            if reply.status == 204:
                passing.add("content-length")  # aiohttp never sends it there
            headers = {k.lower(): v for k, v in reply.headers.items() if k.lower() not in passing}
            answers.append((reply.status, headers, await reply.read()))
    assert answers[0] == answers[1]


async def test_a_fault_edits_replies_keeps_state_and_ends(rig, http):
    @fault({}, on="server.describeServer")
    async def counts(call):
        reply = await call.success()
        reply.json["calls"] = call.state["calls"] = call.state.get("calls", 0) + 1
        del reply.headers["Content-Type"]

    with rig.under(counts):
        await http.get(DESCRIBE)
        reply = await http.get(DESCRIBE)
        assert "Content-Type" not in reply.headers
        assert (await reply.json(content_type=None))["calls"] == 2
    assert "calls" not in await (await http.get(DESCRIBE)).json()


async def test_a_fault_edits_requests_and_makes_its_own(rig, http):
    @fault({}, on="identity.*")
    async def always_alice(call):
        call.query["handle"] = "alice.test"

    @always_alice.also("server.createSession")
    async def mints(call):
        return await call.xrpc("server.createInviteCode", call.json, admin=True)

    with rig.under(always_alice):
        resolved = await http.get("/xrpc/com.atproto.identity.resolveHandle?handle=nobody.test")
        assert await resolved.json() == {"did": rig.stack.account.did}
        minted = await http.post("/xrpc/com.atproto.server.createSession", json={"useCount": 1})
        assert "code" in await minted.json()


async def test_a_fault_can_stand_in_for_the_directory(rig):
    @fault({}, on="plc")
    async def gone(call):
        return error(410)

    document = f"{rig.options()['plc_url']}/{rig.stack.account.did}"
    async with aiohttp.ClientSession() as session:
        assert (await session.get(document)).status == 200
        with rig.under(gone):
            assert (await session.get(document)).status == 410
            assert (await session.get(rig.url + DESCRIBE)).status == 200


async def test_a_rebuilt_export_verifies_under_the_real_key(rig, http):
    did, keys = rig.stack.account.did, []

    @fault({}, on="sync.getRepo")
    async def loses_a_record(call):
        car = (await call.success()).car
        keys.append(call.key(did))
        car.rebuild(call.key(did), dict(list(car.tree.records.items())[1:]))

    @fault({}, on="sync.getRepo")
    async def high_s(call):
        (await call.success()).car.sign(call.key(did), high_s=True)

    with rig.under(loses_a_record):
        forged = verify_repo(await export(http, did), key=keys[0].public_key)
    real = verify_repo(await export(http, did), key=keys[0].public_key)
    assert len(forged.tree.records) == len(real.tree.records) - 1
    with rig.under(high_s), pytest.raises(ProtocolError, match="high-S"):
        verify_repo(await export(http, did), key=keys[0].public_key)


async def test_a_fault_edits_frames(rig, http):
    @fault({}, on="sync.subscribeRepos")
    async def stutters(call):
        async for frame in call.frames():
            frame.payload["seq"] += 100
            yield frame
            yield frame
            yield "text"
            return

    with rig.under(stutters):
        async with http.ws_connect(f"{STREAM}?cursor=0") as socket:
            first, second, third = [message.data async for message in socket]
    assert (decode_frame(first).payload["seq"], second, third) == (101, first, "text")


async def test_the_servers_close_code_comes_through(http):
    async with http.ws_connect(f"{STREAM}?cursor=999999999") as socket:
        [frame] = [decode_frame(message.data) async for message in socket]
    assert (frame.payload["error"], socket.close_code) == ("FutureCursor", 1008)


async def test_a_fault_can_cut_a_reply_short(rig, http):
    @fault({})
    async def cut(call):
        reply = Reply(body="0123456789")
        reply.cut_after = 5
        return reply

    with rig.under(cut), pytest.raises(aiohttp.ClientPayloadError):
        await (await http.get(DESCRIBE)).read()


async def test_a_crash_in_a_fault_fails_the_test(rig, http):
    @fault({})
    async def typo(call):
        (await call.forward()).json["no such field"]

    with pytest.raises(AssertionError, match="the fault itself"), rig.under(typo):
        await http.get(DESCRIBE)


async def test_accounts_do_not_outlast_a_fault(rig, http):
    with rig.under(None):
        rig.new_account()
    listed = await (await http.get("/xrpc/com.atproto.sync.listRepos")).json()
    assert [repo["did"] for repo in listed["repos"]] == [rig.stack.account.did]
