"""Keeps passwords, tokens, cookies, invite codes and keys out of everything shown."""

import html
import json
import re
from base64 import b64decode
from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterator, Mapping
from contextlib import suppress
from os.path import commonprefix
from sys import getsizeof
from urllib.parse import quote, quote_plus, unquote_plus

from atcontract.client.errors import TooLarge
from atcontract.client.exchange import Exchange

MASK = "[redacted]"
MAX_SECRET_BYTES = 16 * 2**20

_NAMES = (
    r"\w*[pP]assword|\w*Jwt|\w*[tT]oken|code|codes|inviteCode|verificationCode|code_verifier"
    r"|client_assertion|client_secret|\w*[pP]rivateKey\w*"
)
_IN_JSON = re.compile(rf'"(?:{_NAMES})"\s*:\s*("(?:[^"\\]|\\.)*+"|\[[^\[\]{{]*+\])')
_IN_FORM = re.compile(rf"(?:^|[?&#])(?:{_NAMES})=([^&\s\"']+)")
_JWT = re.compile(r"\beyJ[\w-]{8,}+\.[\w-]++\.[\w-]*+")
_HEADERS = frozenset(
    {"authorization", "proxy-authorization", "cookie", "set-cookie", "dpop", "x-csrf-token"}
)
# Shorter values on the wire are the placeholders of negative variants, and masking them
# would garble ordinary words. What the user supplies is masked at any length.
_SHORTEST_LEARNED = 8
_LONGEST_LEARNED = 8192
_BYTES_SCANNED = 2**18
_SIGN_IN_BYTES = 4096
# What `shorten` leaves where it cuts.
_CUT = "…"
_KEY_LENGTH = 4


class Secrets:
    """The secrets of one run: those it was given, and those it has seen on the wire."""

    def __init__(self) -> None:
        # Sorted, as a server can send any number that start alike.
        self._known: list[str] = []
        self._starts: set[str] = set()
        self._lengths: set[int] = set()
        self._size = 0

    def add(self, *values: str | None) -> None:
        for value in values:
            if value and self._first_from(value) != value:
                escaped = {json.dumps(value, ensure_ascii=only)[1:-1] for only in (True, False)}
                encoded = {quote(value, errors="replace"), quote_plus(value, errors="replace")}
                # A finding quotes the server's text, which may have quoted the secret.
                quoted = {repr(form)[1:-1] for form in (value, *escaped)}
                for form in {value, html.escape(value), *escaped, *encoded, *quoted}:
                    insort(self._known, form)
                    self._starts.add(form[:_KEY_LENGTH])
                    self._lengths.add(len(form[:_KEY_LENGTH]))
                    self._size += getsizeof(form)

    def learn(self, exchange: Exchange) -> None:
        request = exchange.request
        found = [
            part
            for headers in (request.headers, exchange.headers)
            for name, value in headers.items()
            for part in _secret_parts(name.lower(), value)
        ]
        if found or request.body is not None or "Location" in exchange.headers:
            bodies = (request.body or b"", exchange.body)
            texts = [body[:_BYTES_SCANNED].decode(errors="replace") for body in bodies]
            for text in (*texts, request.url, exchange.headers.get("Location", "")):
                found += _named_values(text)
        new = {v for v in found if _SHORTEST_LEARNED <= len(v) <= _LONGEST_LEARNED}
        new = {value for value in new if self._first_from(value) != value}
        # The few of a sign-in still fit, so that the run can clean up.
        if self._size > MAX_SECRET_BYTES and sum(map(getsizeof, new)) > _SIGN_IN_BYTES:
            raise TooLarge(f"the server has sent over {MAX_SECRET_BYTES:,} bytes of secrets")
        self.add(*new)

    def contain(self, fragment: str) -> bool:
        """Whether the text is part of a secret."""
        return any(fragment in secret for secret in self._known)

    def redact(self, text: str) -> str:
        # All are found before any is masked, as masking one can hide the start of another.
        spans = [match.span() for match in _JWT.finditer(text)]
        for start, rest in self._starting_in(text):
            if length := max(len(self._longest_opening(rest)), len(self._stub(rest))):
                spans.append((start, start + length))
        parts, shown_from = [], 0
        for start, end in sorted(spans):
            if start >= shown_from:
                parts += [text[shown_from:start], MASK]
            shown_from = max(shown_from, end)
        return "".join(parts) + text[shown_from:]

    def _stub(self, text: str) -> str:
        """The start of a secret that was shortened before it got here, or nothing."""
        stub, cut, _ = text.partition(_CUT)
        return stub if cut and self._first_from(stub).startswith(stub) else ""

    def _starting_in(self, text: str) -> Iterator[tuple[int, str]]:
        """Each place where the text has a secret's first characters, and the text from there."""
        for start in range(len(text)):
            for length in self._lengths:
                if text[start : start + length] in self._starts:
                    yield start, text[start:]

    def _first_from(self, text: str) -> str:
        index = bisect_left(self._known, text)
        return self._known[index] if index < len(self._known) else ""

    def _longest_opening(self, text: str) -> str:
        """The longest secret that the text starts with, or nothing."""
        while index := bisect_right(self._known, text):
            nearest = self._known[index - 1]
            if text.startswith(nearest):
                return nearest
            text = commonprefix([text, nearest])  # noqa: RUF071 (these are not paths)
        return ""

    def redact_headers(self, headers: Mapping[str, str]) -> dict[str, str]:
        return {
            self.redact(name): _masked(value) if name.lower() in _HEADERS else self.redact(value)
            for name, value in headers.items()
        }


def _masked(header: str) -> str:
    scheme = header.partition(" ")[0]
    return f"{scheme} {MASK}" if scheme in ("Basic", "Bearer", "DPoP") else MASK


def _secret_parts(header: str, value: str) -> list[str]:
    # Proofs are single-use JWTs, which their shape gives away.
    if header not in _HEADERS or header == "dpop":
        return []
    if header.endswith("cookie"):
        pairs = value.split(";")[: 1 if header == "set-cookie" else None]
        return [pair.partition("=")[2] for pair in pairs]
    scheme, _, credential = value.rpartition(" ")
    if scheme == "Basic":
        with suppress(ValueError):
            return [credential, b64decode(credential).decode().partition(":")[2]]
    return [credential]


def _named_values(text: str) -> list[str]:
    values = [unquote_plus(value) for value in _IN_FORM.findall(text)]
    for literal in _IN_JSON.findall(text):
        with suppress(ValueError):
            parsed = json.loads(literal)
            items = parsed if isinstance(parsed, list) else [parsed]
            values += [item for item in items if isinstance(item, str)]
    return values
