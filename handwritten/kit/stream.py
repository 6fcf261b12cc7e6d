"""The one live subscription that the checks of a run share."""

from atcontract.client.endpoints import SUBSCRIBE_REPOS
from atcontract.client.firehose import Firehose, open_firehose
from atcontract.runner.dsl import Context, Needs, fixture

NEEDS_STREAM = Needs(endpoints=[SUBSCRIBE_REPOS])


@fixture(NEEDS_STREAM)
async def stream(ctx: Context) -> Firehose:
    """Use it before doing what should appear on it."""
    return await ctx.enter(open_firehose(ctx.xrpc, ctx.settings.timeout))
