import html
import json
from urllib.parse import quote_plus

import pytest

from atcontract.client.secrets import MASK, Secrets
from atcontract.protocol.text import shorten

PASSWORD = 'c0rrect "horse" & <bättery>\\'


@pytest.fixture
def secrets():
    known = Secrets()
    known.add(PASSWORD)
    return known


@pytest.mark.parametrize(
    "quoted", [str, repr, json.dumps, html.escape, quote_plus, lambda text: repr(json.dumps(text))]
)
def test_a_secret_is_masked_however_it_is_quoted(secrets, quoted):
    assert secrets.redact(quoted(PASSWORD)).strip("'\"") == MASK


@pytest.mark.parametrize("kept", range(4, len(PASSWORD)))
def test_a_secret_that_was_cut_short_is_masked(secrets, kept):
    text = shorten(f"c0rr: {PASSWORD}", 6 + kept)
    assert secrets.redact(text).startswith(f"c0rr: {MASK}…")


def test_other_text_that_was_cut_short_is_kept(secrets):
    assert secrets.redact("c0rrect answer… and c0rrect") == "c0rrect answer… and c0rrect"


def test_a_very_short_password_is_masked_too(secrets):
    secrets.add("pw")
    assert secrets.redact("pw, then pw") == f"{MASK}, then {MASK}"


def test_a_part_of_a_secret_is_recognised(secrets):
    assert secrets.contain("horse")
    assert not secrets.contain("staple")


def test_a_shortened_secret_that_starts_with_another_is_masked_whole():
    secrets = Secrets()
    secrets.add("header.payload.", "header.payload.signature-of-some-length")
    assert secrets.redact("got header.payload.signature-of… (60)") == "got [redacted]… (60)"


def test_overlapping_secrets_leave_no_part_showing():
    secrets = Secrets()
    secrets.add("first-overlap", "overlap-second")
    assert secrets.redact("a first-overlap-second b") == "a [redacted] b"
