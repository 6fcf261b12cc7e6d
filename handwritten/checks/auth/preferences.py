"""Bluesky's private preferences, which a PDS stores itself rather than in the repository."""

from typing import Any

from atcontract.client.endpoints import GET_PREFERENCES, PUT_PREFERENCES
from atcontract.handwritten.checks.auth._sessions import canary
from atcontract.runner.dsl import Account, Context, Exchange, Needs, Skip, check, divergence

_DEFS = "app.bsky.actor.defs#"
_STORED = "reference:preferences"


def label_preference(label: str) -> dict[str, Any]:
    return {"$type": _DEFS + "contentLabelPref", "label": label, "visibility": "hide"}


async def put_preferences(account: Account, preferences: list[Any]) -> Exchange:
    return await account.xrpc.procedure(PUT_PREFERENCES, {"preferences": preferences})


async def present_preferences(account: Account) -> list[Any]:
    reply = await account.xrpc.query(GET_PREFERENCES)
    if not reply.ok:
        raise Skip(f"needs a server that stores preferences; getPreferences got {reply.summary}")
    return reply.need(list, "preferences")


async def borrow_preferences(ctx: Context, account: Account) -> None:
    """Put back the present ones when the check ends."""
    before = await present_preferences(account)
    ctx.defer(lambda: put_preferences(account, before))


@check(
    "auth.preferences.round-trip",
    tier=3,
    mode="mutate",
    authority="reference",
    rationale="Apps read all preferences and write all back, so whatever a server drops is lost.",
    expectations=[
        divergence("unchanged", "Preferences come back as they were put.", cites=_STORED),
        divergence(
            "unknown-kept",
            "Preference types and fields that are newer than the server are kept.",
            cites=_STORED,
        ),
        divergence("replaced", "putPreferences replaces all that was there.", cites=_STORED),
    ],
    requires=Needs(accounts=["alice"], kind="disposable"),
)
async def round_trip(ctx: Context) -> None:
    """Preferences are stored exactly, and replaced whole."""
    alice = await ctx.account("alice")
    await borrow_preferences(ctx, alice)
    words = [{"value": 'naïve "🦋" <b>\\', "targets": ["tag", "content"], "actorTarget": "all"}]
    known = [
        label_preference(f"z{canary()}"),
        {"$type": _DEFS + "adultContentPref", "enabled": False},
        # A second of one type, which a table keyed by type loses.
        label_preference(f"a{canary()}"),
        {"$type": _DEFS + "mutedWordsPref", "items": words},
    ]
    newer = [
        {"$type": _DEFS + "atcontractPref", "nested": {"list": [3, 1, 2], "empty": {}, "zero": 0}},
        {**label_preference(canary()), "atcontract": "a field from the future"},
    ]
    for id, preferences in (("unchanged", known), ("unknown-kept", newer), ("replaced", [])):
        if ctx.expect_ok(id, await put_preferences(alice, preferences)):
            stored = await present_preferences(alice)
            # A server may add what it derives, such as an age bracket.
            types = [each["$type"] for each in (*known, *newer)]
            ours = [
                each for each in stored if isinstance(each, dict) and each.get("$type") in types
            ]
            if id == "unknown-kept":
                ours = [each for each in ours if each not in known]
            ctx.expect(id, ours, equals=preferences)
