"""A bad network between a run and the rig: jitter, little bandwidth and a flaky gateway."""

import asyncio
import time
from contextlib import asynccontextmanager, suppress

from tests.rig.messages import Reply
from tests.rig.proxy import _apply

_PACKET = 2**14
_PACKETS_IN_FLIGHT = 16


class _Direction:
    """One direction of the link. All connections share its bandwidth."""

    def __init__(self, random, jitter, bits_per_second):
        self._random, self._jitter, self._rate = random, jitter, bits_per_second / 8
        self._free_at = 0.0

    async def carry(self, reader, writer):
        in_flight = asyncio.Queue(_PACKETS_IN_FLIGHT)

        async def depart():
            with suppress(OSError):
                while data := await reader.read(_PACKET):
                    due = time.monotonic() + self._random.uniform(0, self._jitter)
                    await in_flight.put((due, data))
            await in_flight.put(None)

        departures = asyncio.create_task(depart())
        try:
            while packet := await in_flight.get():
                due, data = packet
                await asyncio.sleep(due - time.monotonic())
                self._free_at = max(self._free_at, time.monotonic()) + len(data) / self._rate
                await asyncio.sleep(self._free_at - time.monotonic())
                writer.write(data)
                await writer.drain()
        except OSError:
            pass
        finally:
            departures.cancel()
            writer.close()


@asynccontextmanager
async def slow_relay(port, random, jitter, bits_per_second):
    """Passes TCP on to a loopback port, adding up to `jitter` to a round trip. Yields its port."""
    up, down = (_Direction(random, jitter / 2, bits_per_second) for _ in range(2))

    async def relay(reader, writer):
        connections.add(asyncio.current_task())
        with suppress(OSError, asyncio.CancelledError):
            answers, onward = await asyncio.open_connection("127.0.0.1", port)
            await asyncio.gather(up.carry(reader, onward), down.carry(answers, writer))
        writer.close()

    connections = set()
    server = await asyncio.start_server(relay, "127.0.0.1", 0)
    try:
        yield server.sockets[0].getsockname()[1]
    finally:
        server.close()
        for connection in connections:
            connection.cancel()
        await asyncio.gather(*connections)


class FlakyGateway:
    """Stands where a fault does, before another. It answers a share of the run's requests."""

    def __init__(self, random, share, behind=None):
        self.errors = 0
        self._random, self._share, self._behind = random, share, behind

    def handler_for(self, path):
        handler = self._behind and self._behind.handler_for(path)

        async def answer(call):
            ours = call.headers.get("User-Agent") == "atcontract"
            if not ours or self._random.random() >= self._share:
                return await _apply(handler, call)
            self.errors += 1
            # A gateway that times out has passed the request on.
            if (status := self._random.choice([502, 503, 504])) == 504 and not call.is_upgrade:
                await _apply(handler, call)
            return Reply(status, body="<h1>Try again</h1>", headers={"Content-Type": "text/html"})

        return answer
