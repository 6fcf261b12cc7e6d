"""Whole journeys, in the order in which real clients make them."""

from atcontract.handwritten.kit.oauth import first_user
from atcontract.runner.dsl import Context


async def need_oauth(ctx: Context) -> None:
    """Skip unless an ordinary account signs in by OAuth: the control for an unusual one."""
    (await ctx.use(first_user)).first.tokens.need(str, "access_token")
