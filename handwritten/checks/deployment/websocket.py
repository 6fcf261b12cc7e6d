"""Whether the firehose gets through the reverse proxy, and stays open."""

import asyncio
import time
from dataclasses import replace

from atcontract.client.endpoints import SUBSCRIBE_REPOS
from atcontract.client.socket import UpgradeRefused
from atcontract.runner.dsl import Context, Needs, NeedsOption, Skip, divergence, must

from . import deployment_check

# A stream that still carries events after this many times --quiet-time is too busy to judge.
_PATIENCE = 3
# A stream that ends within this share of --quiet-time was not ended for its silence.
_TOO_SOON = 1 / 75


@deployment_check(
    "deployment.websocket.upgrade",
    rationale="Behind a proxy that drops the upgrade, everything works except federation.",
    expectations=[
        must("upgrades", "The firehose accepts a WebSocket.", cites="SYNC-08", kind="no WebSocket")
    ],
    requires=Needs(endpoints=[SUBSCRIBE_REPOS]),
)
async def upgrade(ctx: Context) -> None:
    """The firehose can be opened."""
    try:
        async with ctx.xrpc.subscribe(SUBSCRIBE_REPOS) as socket:
            reply = socket.handshake
    except UpgradeRefused as refusal:
        # It was not sent as a plain call, so it says nothing of whether the method is served.
        reply = replace(refusal.exchange, request=replace(refusal.exchange.request, audited=False))
    ctx.expect("upgrades", reply.status, equals=101, on=reply)


@deployment_check(
    "deployment.websocket.quiet",
    authority="reference",
    rationale="A small server's firehose is quiet for hours. A proxy that takes silence for a "
    "dead server cuts off every subscriber that sends no pings.",
    expectations=[
        divergence(
            "stays-open", "A firehose with no events stays open.", cites="reference:quiet-stream"
        )
    ],
    requires=Needs(endpoints=[SUBSCRIBE_REPOS], options=["allow_slow"]),
)
async def quiet(ctx: Context) -> None:
    """A quiet firehose is not cut off."""
    settings = ctx.settings
    period = settings.quiet_time
    try:
        # Leave the rest of the run time to end in.
        async with asyncio.timeout(
            max(settings.max_time - settings.timeout, settings.max_time / 2)
        ):
            # One lost connection may be the network's doing, so it has to happen twice.
            if (silence := await _silence_until_cut(ctx, period)) is not None:
                silence = await _silence_until_cut(ctx, period)
    except TimeoutError:
        raise NeedsOption(f"needs a longer --max-time, to hear {period:g} s of silence") from None
    expected, actual = f"open after {period:g} s of silence", f"{silence or 0:.0f} s of silence"
    ctx.judge("stays-open", silence is None, expected=expected, actual=f"cut off after {actual}")


async def _silence_until_cut(ctx: Context, period: float) -> float | None:
    """How long a new subscription had been quiet when it ended. None if it outlasted `period`."""
    async with ctx.xrpc.subscribe(SUBSCRIBE_REPOS) as socket:
        opened = heard = time.monotonic()
        while heard - opened < _PATIENCE * period:
            try:
                async with asyncio.timeout(period):
                    message = await socket.receive()
            except TimeoutError:
                return None
            silence, heard = time.monotonic() - heard, time.monotonic()
            if message is None and silence < _TOO_SOON * period:
                raise Skip("the firehose ended before it had fallen quiet")
            if message is None:
                return silence
    raise Skip(f"the firehose was never quiet for {period:g} s")
