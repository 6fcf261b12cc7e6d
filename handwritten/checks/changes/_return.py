"""Bringing a deleted account's DID back to the server."""

from atcontract.handwritten.kit.migration import create_for, start_migration
from atcontract.handwritten.kit.plc import Identity, take_over
from atcontract.runner.dsl import Account, Context, Exchange, Skip, divergence

RETURNS = divergence(
    "returns", "A deleted account's DID can move in again.", cites="reference:deleted-did-returns"
)


async def move_in_again(ctx: Context, identity: Identity) -> tuple[Exchange, Account | None]:
    """With the DID's recovery key. It skips where a refusal may have another cause."""
    await take_over(ctx, identity)
    reply, returned = await create_for(ctx, identity)
    if returned is None:
        if ctx.description.get("inviteCodeRequired") is True:
            # The reference takes one code only once from a DID, however many uses it has left.
            raise Skip(f"needs the DID to move in again, but createAccount got {reply.summary}")
        # This skips a server that takes no existing DID at all.
        await start_migration(ctx)
    return reply, returned
