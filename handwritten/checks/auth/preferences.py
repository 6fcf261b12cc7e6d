"""Bluesky's private preferences, which a PDS stores itself rather than in the repository."""

from atcontract.handwritten.kit.preferences import (
    PREFERENCE_TYPES,
    get_preferences,
    label_preference,
    put_preferences,
    restore_preferences_later,
)
from atcontract.handwritten.kit.sessions import unique_text
from atcontract.runner.dsl import Context, Needs, divergence

from . import auth_check

_STORED = "reference:preferences"


@auth_check(
    "auth.preferences.round-trip",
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
    await restore_preferences_later(ctx, alice)
    words = [{"value": 'naïve "🦋" <b>\\', "targets": ["tag", "content"], "actorTarget": "all"}]
    known = [
        label_preference(f"z{unique_text()}"),
        {"$type": PREFERENCE_TYPES + "adultContentPref", "enabled": False},
        # A second of one type, which a table keyed by type loses.
        label_preference(f"a{unique_text()}"),
        {"$type": PREFERENCE_TYPES + "mutedWordsPref", "items": words},
    ]
    newer = [
        {
            "$type": PREFERENCE_TYPES + "atcontractPref",
            "nested": {"list": [3, 1, 2], "empty": {}, "zero": 0},
        },
        {**label_preference(unique_text()), "atcontract": "a field from the future"},
    ]
    for id, preferences in (("unchanged", known), ("unknown-kept", newer), ("replaced", [])):
        if ctx.expect_ok(id, await put_preferences(alice, preferences)):
            stored = await get_preferences(alice)
            # A server may add what it derives, such as an age bracket.
            types = [each["$type"] for each in (*known, *newer)]
            ours = [
                each for each in stored if isinstance(each, dict) and each.get("$type") in types
            ]
            if id == "unknown-kept":
                ours = [each for each in ours if each not in known]
            ctx.expect(id, ours, equals=preferences)
