"""Swaps single values of a real server's answers and frames for ones that nobody expects."""

import json
from base64 import urlsafe_b64decode, urlsafe_b64encode
from contextlib import suppress
from random import Random

from atcontract.protocol.cid import Cid
from tests.rig import Archive, fault

_LONG = 70_000
_STRINGS = [
    *("", " ", "/", "#", ".", "a.b.c", "did:", "did:web:", "did:web:%", "did:key:z", "at://"),
    *("http://", "http://[", "http://localhost:99999", "//", "é\0\n", "²", "9" * 5000, "x" * _LONG),
]
_ANYWHERE = [
    *(None, True, False, 0, -1, 2**63 - 1, -(2**63)),
    *([], [None], [[]], [{}], [1, "a"], {}, {"a": None}, {"$link": 1}, {"$bytes": []}),
]
_IN_JSON = [1.5, float("inf"), float("nan"), 10**400, "\ud800"]
_IN_CBOR = [
    b"",
    b"\xff" * _LONG,
    Cid.parse("bafyreigbtj4x7ip5legnfznufuopl4sg4knzc2cof6duas4b3q2fy6swua"),
]
_HEADERS = [
    "",
    ",",
    ";=",
    "-1",
    "²",
    "é",
    "9" * 5000,
    "http://[",
    'a="',
    "Mon, 99 Jan 99999 99:99:99",
]
_FRAMING = ("content-length", "content-encoding")


def _places(holder):
    """Every (container, key) below a list or an object."""
    for key in list(holder) if isinstance(holder, dict) else range(min(len(holder), 3)):
        yield holder, key
        if isinstance(holder[key], dict | list):
            yield from _places(holder[key])


def _mangled(value, random, extras):
    root = [value]
    holder, key = random.choice(list(_places(root)))
    old = holder[key]
    if holder is not root and random.random() < 0.1:
        del holder[key]
    elif isinstance(old, str) and old.startswith("eyJ") and random.random() < 0.7:
        holder[key] = _mangled_jwt(old, random)
    else:
        holder[key] = random.choice(random.choice([_ANYWHERE + extras, _STRINGS]))
    return root[0]


def _mangled_jwt(token, random):
    parts, index = token.split("."), random.choice([0, 1, 1])
    with suppress(ValueError, IndexError):
        claims = _mangled(json.loads(urlsafe_b64decode(parts[index] + "==")), random, _IN_JSON)
        parts[index] = urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip("=")
    return ".".join(parts)


def _mangled_car(data, random):
    """The commit is spoiled, under its new CID so that readers get as far as its fields."""
    car = Archive.read(data)
    if car.roots and car.roots[0] in car.blocks:
        car.roots = [car.add(_mangled(car.commit, random, _IN_CBOR))]
    return bytes(car)


def mangler(seed, share):
    """A fault that spoils one value in about `share` of all answers and frames.

    The seed fixes the swaps; which request meets which depends on the order of arrival.
    """
    random = Random(seed)

    @fault({}, on="sync.subscribeRepos")
    async def mangle(call):
        async for frame in call.frames():
            if random.random() < share:
                _mangled(frame.header if random.random() < 0.1 else frame.payload, random, _IN_CBOR)
            elif frame.payload.get("blocks") and random.random() < share / 4:
                frame.payload["blocks"] = _mangled_car(frame.payload["blocks"], random)
            yield frame

    @mangle.also(["/*", "plc"])
    async def _(call):
        reply = await call.forward()
        if random.random() >= share:
            return
        names = [name for name in reply.headers if name.lower() not in _FRAMING]
        if names and random.random() < 0.15:
            reply.headers[random.choice(names)] = random.choice(_HEADERS)
        elif reply.json is not None:
            reply.json = _mangled(reply.json, random, _IN_JSON)
        elif reply.body and reply.headers.get("Content-Type") == "application/vnd.ipld.car":
            reply.body = _mangled_car(reply.body, random)

    return mangle
