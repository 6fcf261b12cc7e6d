"""Shorthand for faults and variations of the firehose."""

from functools import partial

from atcontract.protocol.frames import Frame, encode_frame
from tests.rig import Archive, fault

STREAM = "sync.subscribeRepos"
# Short waits, since many faults are noticed only when one runs out.
BRISK = {"timeout": 2}
FUTURE_CURSOR = Frame({"op": -1}, {"error": "FutureCursor", "message": "Cursor in the future."})

stream_fault = partial(fault, on=STREAM, options=BRISK)


def cursor_of(call):
    return int(call.query["cursor"]) if "cursor" in call.query else None


def each(kind, trips, **details):
    """A fault from `edit(payload, call)`, which changes every event of one type."""

    def declare(edit):
        async def handler(call):
            async for frame in call.frames():
                if frame.type == kind:
                    edit(frame.payload, call)
                yield frame

        handler.__name__, handler.__module__ = edit.__name__, edit.__module__
        return stream_fault(trips, **details)(handler)

    return declare


def each_car(kind, trips, **details):
    """A fault from `edit(car, payload, key)`, which changes the blocks of every such event."""

    def declare(edit):
        def in_car(payload, call):
            car = Archive.read(payload["blocks"])
            root = car.roots[0]
            try:
                key = call.key(payload.get("repo") or payload["did"])
            except FileNotFoundError:  # the account has been deleted
                return
            edit(car, payload, key)
            if kind == "#commit" and root not in car.roots:
                payload["commit"] = car.roots[0]
            payload["blocks"] = bytes(car)

        in_car.__name__, in_car.__module__ = edit.__name__, edit.__module__
        return each(kind, trips, **details)(in_car)

    return declare


def touches(frame, rkey):
    return any(op["path"].endswith(f"/{rkey}") for op in frame.payload.get("ops", ()))


def stranger(seq):
    did = f"did:web:stranger{seq % 1000}.example.com"
    payload = {"seq": seq, "did": did, "time": "2020-01-01T00:00:00.000Z"}
    return encode_frame(Frame({"op": 1, "t": "#identity"}, payload))
