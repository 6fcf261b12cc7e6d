import html
import json
from base64 import b64encode, urlsafe_b64encode
from urllib.parse import quote, quote_plus, unquote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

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


ENCODERS = {
    "every byte in percent": lambda text: "".join(f"%{byte:02x}" for byte in text.encode()),
    "percent with some left": lambda text: quote(text, safe="!'()*/"),
    "form": quote_plus,
    "json as Go writes it": lambda text: json.dumps(text)[1:-1].replace("<", "\\u003C"),
    "json with slashes": lambda text: json.dumps(text)[1:-1].replace("/", "\\/"),
    "html": html.escape,
}
SECRETS = st.text(st.characters(codec="utf-8"), min_size=8, max_size=30)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(SECRETS, st.sampled_from(list(ENCODERS.values())))
def test_a_secret_is_masked_whichever_characters_are_escaped(secret, encode):
    secrets = Secrets()
    secrets.add(secret)
    assert secrets.redact(f"got {encode(secret)} here") == f"got {MASK} here"


@pytest.mark.parametrize("encode", [b64encode, urlsafe_b64encode, lambda b: quote(b64encode(b))])
@pytest.mark.parametrize("before", ["", "a", "ab", "admin:"])
@pytest.mark.parametrize("after", ["", "z", "yz"])
def test_a_secret_is_masked_in_base64_at_any_alignment(encode, before, after):
    secrets, secret = Secrets(), "???>>>~~~ battery staple"
    secrets.add(secret)
    text = encode(f"{before}{secret}{after}".encode())
    left = secrets.redact(text if isinstance(text, str) else text.decode())
    assert len(unquote(left).replace(MASK, "").rstrip("=")) <= (len(before + after) + 2) * 4 / 3


def test_a_header_is_a_secret_unless_it_is_a_switch():
    secrets = Secrets()
    secrets.add_headers({"a": "1", "b": "true", "c": "s3cr", "Authorization": "Bearer the-token"})
    assert secrets.redact("401 true s3cr the-token") == f"401 true {MASK} {MASK}"
