"""Ways to wear a client out. Each takes a call and gives the reply."""

import asyncio
import gzip
import json
import zlib
from functools import cache
from itertools import count
from secrets import token_hex

from atcontract.client.exchange import MAX_BODY
from atcontract.client.memory import MAX_VALUES
from atcontract.client.socket import MAX_FRAME
from atcontract.protocol import cbor
from atcontract.protocol.car import write_car
from atcontract.protocol.cid import Cid
from atcontract.protocol.frames import Frame
from tests.rig import Reply, fault

JSON = {"Content-Type": "application/json"}
CAR = {"Content-Type": "application/vnd.ipld.car"}
_COMMIT_HEADER = cbor.encode({"op": 1, "t": "#commit"})
# What a run needs before its checks ask for anything else.
_WAY_IN = ("describeServer", "listRepos", "createAccount", "createSession", "deleteAccount")


def hostile(answers=(), streams=()):
    """A fault that deals out the behaviours in turn, after letting the run find an account."""
    turns = count()

    @fault({})
    async def misbehave(call):
        behaviours = streams if call.is_upgrade else answers
        first_time = call.path not in call.state
        call.state[call.path] = True
        if not behaviours or call.path.endswith(_WAY_IN) or (first_time and not call.is_upgrade):
            return None
        behaviour = behaviours[next(turns) % len(behaviours)]
        if not call.is_upgrade:
            return await behaviour(call)
        reply = Reply(101)
        reply.messages = behaviour(call)
        return reply

    return misbehave


def _streamed(chunks):
    reply = Reply(headers=JSON)
    del reply.headers["Content-Length"]
    reply.chunks = chunks
    return reply


async def endless(call):
    async def chunks():
        while True:
            yield b" " * 2**16

    return _streamed(chunks())


async def dripping(call):
    async def chunks():
        while True:
            yield b" "
            await asyncio.sleep(0.05)

    return _streamed(chunks())


async def silent(call):
    await asyncio.Event().wait()


@cache
def _gigabyte_of_spaces():
    packer = zlib.compressobj(wbits=31)
    start = packer.compress(b" " * 2**20) + packer.flush(zlib.Z_FULL_FLUSH)
    return start + (packer.compress(b" " * 2**20) + packer.flush(zlib.Z_FULL_FLUSH)) * 1023


async def bomb(call):
    return Reply(body=_gigabyte_of_spaces(), headers=JSON | {"Content-Encoding": "gzip"})


async def false_encoding(call):
    return Reply(body=b"{}", headers=JSON | {"Content-Encoding": "br"})


async def redirect_loop(call):
    return Reply(307, headers={"Location": f"{call.stack.url}{call.path}?again={token_hex(4)}"})


async def _with_extra(call, text):
    """The real answer, with `text` as one more value in it and in each of its records."""
    reply = await call.success()
    if isinstance(reply.json, dict):
        for each in [reply.json, *reply.json.get("records", [])[:1]]:
            each.get("value", each)["extra"] = "EXTRA"
        reply.body = gzip.compress(reply.body.replace(b'"EXTRA"', text, 1), 1)
        reply.headers["Content-Encoding"] = "gzip"


def nested(depth):
    return lambda call: _with_extra(call, b"[" * depth + b"]" * depth)


async def swelling(call):
    """Within the limit on the wire, and twenty times that once parsed."""
    await _with_extra(call, b"[" + b"[]," * (MAX_BODY // 4) + b"[]]")


async def countless_mistakes(call):
    """Just within the limit on values, and each of them lacks every field."""
    reply = await call.success()
    for name, value in (reply.json or {}).items():
        if isinstance(value, list):
            reply.json[name] = [{}] * (MAX_VALUES - 1000)


async def wide_text(call):
    """One emoji makes Python keep four bytes for each character."""
    await _with_extra(call, f'"😀{"x" * (MAX_BODY * 3 // 4)}"'.encode())


async def countless_secrets(call):
    codes = [f"same-start-{token_hex(4)}" for _ in range(10_000)]
    body = json.dumps({"error": "Oops", "message": "same-start- " * 1000, "codes": codes})
    return Reply(500, body=body, headers=JSON | {"Set-Cookie": f"a={token_hex()}"})


def _car_of(block):
    cid = Cid.for_cbor(block)
    return write_car([cid], {cid: block})


async def deep_car(call):
    return Reply(body=_car_of(b"\x81" * 100_000 + b"\x00"), headers=CAR)


def _empty_lists(number):
    return b"\x9a" + number.to_bytes(4) + b"\x80" * number


async def swelling_car(call):
    return Reply(body=_car_of(_empty_lists(1_400_000)), headers=CAR)


async def giant_frame(call):
    yield bytes(MAX_FRAME + 1)


async def deep_frames(call):
    while True:
        yield _COMMIT_HEADER + b"\xa1\x61a" * 100_000 + b"\x00"


def _account_event(call, seq, **more):
    event = {"seq": seq, "did": call.stack.account.did, "time": "2025-01-01T00:00:00.000Z"}
    return Frame({"op": 1, "t": "#account"}, event | {"active": True} | more)


async def flood(call):
    for seq in count(1):
        yield _account_event(call, seq)
        await asyncio.sleep(0)


async def large_frames(call):
    for seq in count(1):
        yield _account_event(call, seq, padding=bytes(4 * 2**20))


async def swelling_frames(call):
    while True:
        yield _COMMIT_HEADER + b"\xa1\x63ops" + _empty_lists(1_400_000)


async def crowded_frames(call):
    for seq in count(1):
        yield _account_event(call, seq, padding=[[]] * (MAX_VALUES - 1000))


async def closing_at_once(call):
    yield _account_event(call, next(call.state.setdefault("seq", count(1))))


async def cursor_loop(call):
    """Every listing goes on for ever: with its first page, under an old cursor or a new one."""
    call.query.popall("cursor", None)
    reply = await call.success()
    if ".list" in call.path:
        reply.json["cursor"] = "again" if len(call.query) % 2 else token_hex(4)
