"""Keeps passwords, tokens, cookies, invite codes and keys out of everything shown."""

import html
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from urllib.parse import quote, quote_plus, unquote_plus

from atcontract.client.exchange import Exchange

MASK = "[redacted]"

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
# What `shorten` leaves where it cuts.
_CUT = "…"
_SHORTEST_STUB = 4


class Secrets:
    """The secrets of one run: those it was given, and those it has seen on the wire."""

    def __init__(self) -> None:
        self._known: set[str] = set()

    def add(self, *values: str | None) -> None:
        for value in values:
            if value and value not in self._known:
                escaped = {json.dumps(value, ensure_ascii=only)[1:-1] for only in (True, False)}
                encoded = {quote(value, errors="replace"), quote_plus(value, errors="replace")}
                # A finding quotes the server's text, which may have quoted the secret.
                quoted = {repr(form)[1:-1] for form in (value, *escaped)}
                self._known |= {value, html.escape(value), *escaped, *encoded, *quoted}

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
        self.add(*(v for v in found if _SHORTEST_LEARNED <= len(v) <= _LONGEST_LEARNED))

    def redact(self, text: str) -> str:
        for secret in sorted((s for s in self._known if s in text), key=len, reverse=True):
            text = text.replace(secret, MASK)
        *cut, rest = _JWT.sub(MASK, text).split(_CUT)
        return _CUT.join([*map(self._without_stub, cut), rest])

    def _without_stub(self, text: str) -> str:
        """Mask the start of a secret at the end of text that was shortened before it got here."""
        starts = (
            start
            for secret in self._known
            for start in _places(secret[:_SHORTEST_STUB], text, len(text) - len(secret))
            if secret.startswith(text[start:])
        )
        start = min(starts, default=None)
        return text if start is None else text[:start] + MASK

    def redact_headers(self, headers: Mapping[str, str]) -> dict[str, str]:
        return {
            self.redact(name): _masked(value) if name.lower() in _HEADERS else self.redact(value)
            for name, value in headers.items()
        }


def _places(part: str, text: str, start: int) -> Iterator[int]:
    start = text.find(part, max(start, 0))
    while start >= 0:
        yield start
        start = text.find(part, start + 1)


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
    return [value.rpartition(" ")[2]]


def _named_values(text: str) -> list[str]:
    values = [unquote_plus(value) for value in _IN_FORM.findall(text)]
    for literal in _IN_JSON.findall(text):
        with suppress(ValueError):
            parsed = json.loads(literal)
            items = parsed if isinstance(parsed, list) else [parsed]
            values += [item for item in items if isinstance(item, str)]
    return values
