"""What a distant server, or the reverse proxy before it, does to every exchange."""

import asyncio
import gzip
import time
from itertools import count

from tests.live.variations.play import variation
from tests.rig import Reply, error

LATENCY = 0.3


@variation(["/*", "plc"])
async def latency(call, onward):
    await asyncio.sleep(LATENCY / 2)
    reply = await onward()
    await asyncio.sleep(LATENCY / 2)
    reply.headers["Server-Timing"] = f"network;dur={LATENCY * 1000:.0f}"
    if reply.messages:
        reply.messages = _delayed(reply.messages)
    return reply


async def _delayed(messages):
    """Each message comes late, without holding up the next."""
    in_flight = asyncio.Queue()

    async def depart():
        try:
            async for message in messages:
                in_flight.put_nowait((time.monotonic() + LATENCY, message))
        finally:
            in_flight.put_nowait(None)

    departures = asyncio.create_task(depart())
    try:
        while sent := await in_flight.get():
            await asyncio.sleep(sent[0] - time.monotonic())
            yield sent[1]
    finally:
        departures.cancel()


@variation()
async def occasional_429(call, onward):
    if next(call.state.setdefault("requests", count(1))) % 23:
        return await onward()
    reply = error(429, "RateLimitExceeded", "Slow down")
    reply.headers["Retry-After"] = "0"
    return reply


@variation(["/*", "plc"])
async def gzipped(call, onward):
    reply = await onward()
    if call.accepts_gzip and reply.body and "Content-Encoding" not in reply.headers:
        reply.body = gzip.compress(reply.body, 1)
        reply.headers["Content-Encoding"] = "gzip"
        reply.headers.popall("Content-Length", None)
    return reply


@variation()
async def other_header_spellings(call, onward):
    reply = await onward()
    is_json = reply.headers.get("Content-Type", "").startswith("application/json")
    if is_json and not call.path.endswith("getBlob"):
        reply.headers["Content-Type"] = "application/json;charset=UTF-8"
    for name in ("Atproto-Repo-Rev", "X-Content-Type-Options", "ETag", "X-Powered-By"):
        reply.headers.popall(name, None)
    reply.headers = type(reply.headers)((k.lower(), v) for k, v in reply.headers.items())
    return reply


@variation(["sync.getBlob", "/cdn/*"])
async def blobs_on_a_cdn(call, onward):
    if call.path.startswith("/cdn/"):
        stored = call.state["cdn", call.path]
        kind = {"Content-Type": stored.headers["Content-Type"]}
        return Reply(200, body=stored.body, headers=kind)
    reply = await onward()
    if not reply.ok or call.method != "GET":
        return reply
    path = f"/cdn/{call.query['did']}/{call.query['cid']}"
    call.state["cdn", path] = reply
    # The same proxy under another name is another origin.
    cdn = call.stack.url.replace("localhost", "127.0.0.1")
    return Reply(302, headers={"Location": cdn + path})
