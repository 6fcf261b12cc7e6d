"""Legal variations: ways in which a server may differ from the reference, played together.

A variation is `async def name(call, onward)`. It may edit the call, awaits `onward()` for the
reply of the variations behind it, and returns that reply, edited or replaced.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps

from atcontract.protocol.frames import Frame, decode_frame, encode_frame
from tests.rig import fault

STREAM = "sync.subscribeRepos"


@dataclass(frozen=True)
class Variation:
    name: str
    applies_to: Callable
    play: Callable


def variation(on="/*"):
    def declare(play):
        return Variation(play.__name__, fault({}, on=on)(play).handler_for, play)

    return declare


def on_success(on="/*"):
    """A variation from `edit(body, call)`, which changes a successful answer's JSON object."""

    def declare(edit):
        @wraps(edit)
        async def play(call, onward):
            reply = await onward()
            if reply.ok and is_api_answer(call, reply):
                edit(reply.json, call)
            return reply

        return variation(on)(play)

    return declare


def on_frames(edit):
    """A variation from `edit(frame)`, which gives the frames to send in its place."""

    @wraps(edit)
    async def play(call, onward):
        return each_frame(await onward(), edit)

    return variation(STREAM)(play)


def each_frame(reply, edit):
    async def edited(messages):
        async for message in messages:
            for frame in edit(decode_frame(message)):
                yield encode_frame(frame) if isinstance(frame, Frame) else frame

    if reply.messages:
        reply.messages = edited(reply.messages)
    return reply


def is_api_answer(call, reply):
    """Whether it is JSON of the server's own making, unlike a blob or a proxied answer."""
    foreign = "atproto-proxy" in call.headers or (reply.ok and call.path.endswith("getBlob"))
    return not foreign and isinstance(reply.json, dict)


class Server:
    """A fault that plays the variations, the first outermost, and notes which changed nothing."""

    def __init__(self, *variations):
        self.idle = {each.name for each in variations}

        @fault({}, on=["/*", "plc"])
        async def together(call):
            return await self._play(call, variations)

        self.fault = together

    async def _play(self, call, variations):
        if not variations:
            return await call.forward()
        first, *rest = variations
        if not first.applies_to(("plc" if call.path.startswith("/did:") else "") + call.path):
            return await self._play(call, rest)
        if first.name not in self.idle:
            return await first.play(call, lambda: self._play(call, rest))
        return await self._watch(first, call, rest)

    async def _watch(self, variation, call, rest):
        asked, passed_on, frames_in = _request(call), None, []

        async def onward():
            nonlocal passed_on
            request = _request(call)
            reply = await self._play(call, rest)
            passed_on = request, _answer(reply)
            _tap(reply, frames_in.append)
            return reply

        def frame_out(message):
            if frames_in != [message]:
                self.idle.discard(variation.name)
            frames_in.clear()

        reply = await variation.play(call, onward)
        if passed_on != (asked, _answer(reply)):
            self.idle.discard(variation.name)
        _tap(reply, frame_out)
        return reply


def _request(call):
    return call.path, [*call.query.items()], [*call.headers.items()], call.body


def _answer(reply):
    return reply.status, [*reply.headers.items()], reply.body


def _tap(reply, see):
    async def tapped(messages):
        async for message in messages:
            see(message)
            yield message

    if reply.messages:
        reply.messages = tapped(reply.messages)
