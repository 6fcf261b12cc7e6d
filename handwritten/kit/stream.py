"""The one live subscription that the checks of a run share, and how late its frames are."""

import asyncio
import time
from contextlib import suppress

from atcontract.client.endpoints import SUBSCRIBE_REPOS
from atcontract.client.firehose import Firehose, open_firehose, subscribe
from atcontract.client.tasks import cancel_all
from atcontract.runner.dsl import Context, Inconclusive, Needs, Skip, fixture

NEEDS_STREAM = Needs(endpoints=[SUBSCRIBE_REPOS])
MAX_SEQ = 2**53 - 1
# In multiples of --timeout, as lateness is what the control is there to measure.
_CONTROL_WAIT = 3


@fixture(NEEDS_STREAM)
async def frame_delay(ctx: Context) -> float | None:
    """The seconds from asking for a frame to having it: the control for every wait on the stream.

    Cursor 0 and a cursor in the future both call for a frame at once. None if neither got one.
    """

    async def first_frame(cursor: int) -> float | None:
        with suppress(Skip, Inconclusive):
            async with subscribe(ctx.xrpc, cursor) as subscription:
                opened = time.monotonic()
                frame = await subscription.next(_CONTROL_WAIT * ctx.settings.timeout)
                if frame or subscription.ended:
                    return subscription.socket.handshake.seconds + time.monotonic() - opened
        return None

    controls = [asyncio.create_task(first_frame(cursor)) for cursor in (MAX_SEQ, 0)]
    try:
        for control in asyncio.as_completed(controls):
            if (seconds := await control) is not None:
                return seconds
        return None
    finally:
        await cancel_all(*controls)


@fixture(NEEDS_STREAM)
async def stream(ctx: Context) -> Firehose:
    """Use it before doing what should appear on it."""
    firehose = await ctx.enter(open_firehose(ctx.xrpc, ctx.settings.timeout))
    firehose.lag = max(firehose.lag, await ctx.use(frame_delay) or 0)
    return firehose
