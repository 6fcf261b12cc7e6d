"""The configurations of the reference that mutants are tried on."""

from pathlib import Path

from atcontract.handwritten.checks.lifecycle import credentials
from atcontract.handwritten.checks.oauth import expiry

# Nothing announces these two lifetimes, so the checks' waits are cut to fit the brief stacks. They
# stay above every timeout in use, so that the checks still skip them on the other stacks.
credentials.TOKEN_LIFETIME = expiry._CODE_LIFETIME = 11

_HERE = Path(__file__).parent
_TESTS = _HERE.parents[1] / "tests"

# The options of each stack, and a pattern for the checks that run alone on it.
STACKS = {
    "open": ({}, r"."),
    "invites": ({"invites": True}, r"(?i)invite|signup|createAccount|migration\.inbound"),
    # The first call makes a folder or fills a cache, and the later ones find it.
    "unused": ({"runs_per_start": 1}, r"reserveSigningKey|permissions\.sets\.include"),
    # Checks wait for as long as the server says that a thing lasts, which here is seconds.
    "brief-oauth": ({"preload": [_TESTS / "live/oauth/brief.mjs"], "slow": True}, r"oauth\.expiry"),
    "brief-sessions": (
        {"preload": [_TESTS / "faults/auth_short_sessions.mjs"], "slow": True},
        r"session\.expiry",
    ),
    "brief-mail": ({"preload": [_HERE / "brief_mail.mjs"], "slow": True}, r"password\.reset"),
    "aged": ({"preload": [_HERE / "aged.mjs"]}, r"firehose\.cursor"),
    "small-buffer": ({"settings": {"PDS_MAX_SUBSCRIPTION_BUFFER": "5"}}, r"subscriber\.slow"),
}
# These also get runs of the whole suite.
USUAL_STACKS = ("open", "invites")
# These also run as one, since a missing mail is a finding only where other mail has come.
MAIL_CHECKS = " ".join(
    (
        "account.deletion.complete",
        "account.email.confirm-and-change",
        "account.password.reset",
        "identity.plc.signature",
    )
)
