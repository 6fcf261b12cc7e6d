"""What the lifecycle checks have in common."""

import asyncio
from collections.abc import Awaitable, Callable

from atcontract.runner.dsl import Account, Context, Exchange, Inconclusive, fixture

Step = Callable[[], Awaitable[Exchange]]


def lexicon(method: str) -> str:
    """The citation of a method such as `server.deleteAccount`."""
    return f"lexicon:com.atproto.{method}#main"


@fixture()
async def bystander(ctx: Context) -> Account:
    """An account that stays active. Using it first shows that the run may create accounts."""
    ctx.need_mode("lifecycle")
    return await ctx.new_account()


async def reversibly(
    ctx: Context, id: str, change: Step, undo: Step, *, remedy: str
) -> Callable[[], Awaitable[bool]]:
    """Make a change that is undone however the check ends, and judge the undoing as `id`.

    Returns a way to undo it sooner, which tells whether that worked.
    """
    # Shielded, as an abandoned request could reach the server after the one that undoes it.
    sending = asyncio.ensure_future(change())
    undone = False

    async def undo_once() -> bool:
        nonlocal undone
        (sent,) = await asyncio.gather(sending, return_exceptions=True)
        if undone or (isinstance(sent, Exchange) and 400 <= sent.status < 500):
            return True
        with ctx.attempt(id):
            try:
                reply = await undo()
            except Inconclusive as problem:
                raise Inconclusive(f"{problem}; {remedy}") from problem
            undone = reply.ok
            # After a 5xx it is undone in case it was made, which shows nothing.
            if not isinstance(sent, Exchange) or sent.ok:
                ctx.expect_ok(id, reply, note=remedy)
        return undone

    ctx.defer(undo_once)
    (await asyncio.shield(sending)).require()
    return undo_once
