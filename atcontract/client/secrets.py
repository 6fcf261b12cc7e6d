"""Keeps passwords, tokens, cookies, invite codes and keys out of everything shown."""

import html
import json
import re
from base64 import b64decode, b64encode
from bisect import bisect_left, bisect_right, insort
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from sys import getsizeof
from urllib.parse import unquote, unquote_plus

from atcontract.client.errors import TooLarge
from atcontract.client.exchange import Exchange
from atcontract.protocol.text import shared_length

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
# Such a header value is a switch, and masking it would garble every report.
_SWITCH = re.compile(r".{0,3}|true|false", re.IGNORECASE)
_SHORTEST_BASE64 = 6
# One character each, in UTF-8 and in UTF-16.
_PERCENT = r"%[0-7][\da-f]|%[cd][\da-f]%..|%e[\da-f]%..%..|%f[0-7]%..%..%.."
_JSON = r'\\u(?i:d[89ab][\da-f]{2})\\u(?i:d[c-f][\da-f]{2})|\\u(?i:[\da-f]{4})|\\["\\/bfnrt]'
# Encoders differ in which characters they escape, so these are undone rather than foreseen.
_ESCAPES: list[tuple[re.Pattern[str], Callable[[str], str]]] = [
    (re.compile(_PERCENT, re.IGNORECASE), unquote),
    (re.compile(rf"{_PERCENT}|\+", re.IGNORECASE), unquote_plus),
    (re.compile(_JSON, re.ASCII), lambda escape: json.loads(f'"{escape}"')),
    (re.compile(r"&#?\w{2,7};"), html.unescape),
]


class Secrets:
    """The secrets of one run: those it was given, and those it has seen on the wire."""

    def __init__(self) -> None:
        # Those that the run was given or made itself, as they were written.
        self.given: set[str] = set()
        # Sorted, as a server can send any number that start alike.
        self._known: list[str] = []
        self._starts: set[str] = set()
        self._lengths: set[int] = set()
        self._size = 0

    def add(self, *values: str | None) -> None:
        given = set(filter(None, values))
        self.given |= given
        self._remember(given)

    def add_headers(self, headers: Mapping[str, str]) -> None:
        """Headers from the user, any of which may hold a key."""
        for name, value in headers.items():
            parts = [value, *_secret_parts(name.lower(), value)]
            self.add(*(part for part in parts if not _SWITCH.fullmatch(part)))

    def _remember(self, values: set[str]) -> None:
        for value in values:
            for form in _forms(value) if self._first_from(value) != value else ():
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
        self._remember(new)

    def contain(self, fragment: str) -> bool:
        """Whether the text is part of a secret."""
        return any(fragment in secret for secret in self._known)

    def redact(self, text: str) -> str:
        # All are found before any is masked, as masking one can hide the start of another.
        spans = self._spans(text)
        for pattern, decode in _ESCAPES:
            if pattern.search(text):
                plain, places = _unescaped(text, pattern, decode)
                spans += [(places[start], places[end]) for start, end in self._spans(plain)]
        parts, shown_from = [], 0
        for start, end in sorted(spans):
            if start >= shown_from:
                parts += [text[shown_from:start], MASK]
            shown_from = max(shown_from, end)
        return "".join(parts) + text[shown_from:]

    def _spans(self, text: str) -> list[tuple[int, int]]:
        spans = [match.span() for match in _JWT.finditer(text)]
        for start, rest in self._starting_in(text):
            if length := max(len(self._longest_opening(rest)), len(self._stub(rest))):
                spans.append((start, start + length))
        return spans

    def _stub(self, text: str) -> str:
        """The start of a secret that was shortened before it got here, or nothing."""
        stub, cut, _ = text.partition(_CUT)
        return stub if cut and self._first_from(stub).startswith(stub) else ""

    def _starting_in(self, text: str) -> Iterator[tuple[int, str]]:
        """Each place where the text has a secret's first characters, and the text from there."""
        for length in self._lengths:
            for start in range(len(text)):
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
            text = text[: shared_length(text, nearest)]
        return ""

    def redact_headers(self, headers: Mapping[str, str]) -> dict[str, str]:
        return {
            self.redact(name): _masked(value) if name.lower() in _HEADERS else self.redact(value)
            for name, value in headers.items()
        }


def _forms(value: str) -> set[str]:
    """The ways in which a secret may be written, but for those that `_ESCAPES` undoes."""
    escaped = {json.dumps(value, ensure_ascii=only)[1:-1] for only in (True, False)}
    # A finding quotes the server's text, which may have quoted the secret.
    quoted = {repr(form)[1:-1] for form in (value, *escaped)}
    raw, encoded = value.encode(errors="replace"), set()
    for offset in range(3):
        # Inside a longer text, only these characters depend on the secret alone.
        first, last = -(-offset * 4 // 3), (offset + len(raw)) * 4 // 3
        for alphabet in (b"+/", b"-_"):
            whole = b64encode(bytes(offset) + raw, alphabet).decode()
            encoded |= {whole[first:last], whole if offset == 0 else ""}
    return {value, *escaped, *quoted, *(e for e in encoded if len(e) >= _SHORTEST_BASE64)}


def _unescaped(
    text: str, pattern: re.Pattern[str], decode: Callable[[str], str]
) -> tuple[str, list[int]]:
    """The text without its escapes, and where each character of that was, and its end."""
    parts, places, copied_to = [], list[int](), 0
    for escape in pattern.finditer(text):
        plain = decode(escape[0])
        parts += [text[copied_to : escape.start()], plain]
        places += [*range(copied_to, escape.start()), *[escape.start()] * len(plain)]
        copied_to = escape.end()
    return "".join(parts) + text[copied_to:], [*places, *range(copied_to, len(text) + 1)]


def basic_password(header: str) -> str | None:
    scheme, _, credential = header.partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return b64decode(credential).decode().partition(":")[2]
    return None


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
    return [value.rpartition(" ")[2], basic_password(value) or ""]


def _named_values(text: str) -> list[str]:
    values = [unquote_plus(value) for value in _IN_FORM.findall(text)]
    for literal in _IN_JSON.findall(text):
        with suppress(ValueError):
            parsed = json.loads(literal)
            items = parsed if isinstance(parsed, list) else [parsed]
            values += [item for item in items if isinstance(item, str)]
    return values
