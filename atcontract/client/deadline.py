"""A time limit that a slow link does not trip."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from atcontract.client.connection import Connection

# Bytes a second. Anything slower is a server that drips, not a link that is slow.
MIN_RATE = 4096

Watch = Callable[[Connection], None]


@asynccontextmanager
async def progress_within(seconds: float | None) -> AsyncIterator[Watch]:
    """Raise TimeoutError after a period in which the watched connection has hardly moved."""
    if seconds is None:
        yield lambda _: None
        return
    loop = asyncio.get_running_loop()
    watched: Connection | None = None
    moved = 0
    timer: asyncio.TimerHandle

    def watch(connection: Connection) -> None:
        nonlocal watched, moved
        watched, moved = connection, connection.moved

    def look() -> None:
        nonlocal timer
        if watched and watched.moved - moved >= MIN_RATE * max(seconds, 1):
            watch(watched)
            timer = loop.call_later(seconds, look)
        else:
            limit.reschedule(loop.time())

    async with asyncio.timeout(None) as limit:
        timer = loop.call_later(seconds, look)
        try:
            yield watch
        finally:
            timer.cancel()
