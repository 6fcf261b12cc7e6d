"""Reading and writing Bluesky's private preferences."""

from typing import Any

from atcontract.client.endpoints import GET_PREFERENCES, PUT_PREFERENCES
from atcontract.handwritten.kit.sessions import Caller
from atcontract.runner.dsl import Account, Exchange, Skip

PREFERENCE_TYPES = "app.bsky.actor.defs#"


def label_preference(label: str) -> dict[str, Any]:
    return {"$type": PREFERENCE_TYPES + "contentLabelPref", "label": label, "visibility": "hide"}


async def put_preferences(account: Account, preferences: list[Any]) -> Exchange:
    return await account.xrpc.procedure(PUT_PREFERENCES, {"preferences": preferences})


async def get_preferences(account: Account) -> list[Any]:
    reply = await account.xrpc.query(GET_PREFERENCES)
    if not reply.ok:
        raise Skip(f"needs a server that stores preferences; getPreferences got {reply.summary}")
    return reply.need(list, "preferences")


async def restore_preferences_later(ctx: Caller, account: Account) -> None:
    before = await get_preferences(account)
    ctx.defer(lambda: put_preferences(account, before))
