"""The configurations of the reference that mutants are tried on."""

from pathlib import Path

_HERE = Path(__file__).parent
_TESTS = _HERE.parents[1] / "tests"

# The options of each stack, and a pattern for the checks that run alone on it.
STACKS = {
    "open": ({}, r"."),
    "invites": ({"invites": True}, r"(?i)invite|signup|createAccount|migration\.inbound"),
    # The first reservation makes a folder, and the later ones find it.
    "unused": ({"runs_per_start": 1}, r"reserveSigningKey"),
    # Checks wait for as long as the server says that a thing lasts, which here is seconds.
    "brief-oauth": ({"preload": [_TESTS / "live/oauth/brief.mjs"], "slow": True}, r"oauth\.expiry"),
    "brief-sessions": (
        {"preload": [_TESTS / "faults/auth_short_sessions.mjs"], "slow": True},
        r"session\.expiry",
    ),
    "aged": ({"preload": [_HERE / "aged.mjs"]}, r"firehose\.cursor"),
    "small-buffer": ({"settings": {"PDS_MAX_SUBSCRIPTION_BUFFER": "5"}}, r"subscriber\.slow"),
}
# These also get runs of the whole suite.
USUAL_STACKS = ("open", "invites")
