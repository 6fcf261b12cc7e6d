"""The links in a record, found and normalised as Constellation does it."""

import re
import string
from collections.abc import Iterator
from ipaddress import IPv6Address
from typing import Any

_UNRESERVED = string.ascii_letters + string.digits + "-._~"
_ESCAPE = re.compile(r"%([0-9A-Fa-f]{2})")
_BAD_ESCAPE = re.compile(r"%(?![0-9A-Fa-f]{2})")
_DID = re.compile(r"did:[a-z]*:[\w.:%-]*[\w.%-]", re.ASCII)
_AT_URI = re.compile(r"at://([^/?#]+)([^?#]*)(.*)", re.IGNORECASE | re.DOTALL)
# RFC 3986, appendix A.
_PLAIN = r"\w.~%!$&'()*+,;=\-"
_PATH = re.compile(rf"[{_PLAIN}:@/]*", re.ASCII)
_URI = re.compile(
    rf"""
    (?P<scheme>[A-Za-z][A-Za-z0-9+.-]*):
    (?://(?P<user>[{_PLAIN}:]*@)?
        (?P<host>[{_PLAIN}]*|\[(?:[0-9A-Fa-f:.]+|[vV][0-9A-Fa-f]+\.[{_PLAIN}:]+)\])
        (?::(?P<port>[0-9]*))?(?=[/?\#]|\Z)
    |(?!//))
    (?P<path>{_PATH.pattern})
    (?P<rest>(?:\?[{_PLAIN}:@/?]*)?(?:\#[{_PLAIN}:@/?]*)?)
    """,
    re.ASCII | re.VERBOSE,
)


def links_in(value: Any, path: str = "") -> Iterator[tuple[str, str]]:
    """Each link in a record, after its path in Constellation's syntax."""
    if isinstance(value, str):
        if target := link_target(value):
            yield path.removeprefix("."), target
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from links_in(item, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            kind = item.get("$type") if isinstance(item, dict) else None
            yield from links_in(item, f"{path}[{kind if isinstance(kind, str) else ''}]")


def link_target(text: str) -> str | None:
    """An AT URI, a DID or another URI in normal form. None for text that is not indexed."""
    if len(text) <= 2048 and _DID.fullmatch(text):
        return text
    if not text.isascii() or _BAD_ESCAPE.search(text):
        return None
    return _at_uri(text) or _uri(text)


def _at_uri(text: str) -> str | None:
    match = _AT_URI.fullmatch(_unescaped(text))
    if not match or len(text) > 8192 or not _PATH.fullmatch(match[2]):
        return None
    authority, path, rest = match.groups()
    authority = authority if authority.startswith("did:") else authority.lower()
    return f"at://{authority}{_without_dots(path).rstrip('/')}{rest}"


def _uri(text: str) -> str | None:
    if not (match := _URI.fullmatch(text)):
        return None
    scheme, user, host, port, path, rest = (part and _unescaped(part) for part in match.groups())
    path = _without_dots(path) if path.startswith("/") else path
    if host is None:
        # Two slashes would read as the start of a host.
        return f"{scheme.lower()}:{'/.' if path.startswith('//') else ''}{path}{rest}"
    try:
        host = _host(host)
    except ValueError:
        return None
    return f"{scheme.lower()}://{user or ''}{host}{f':{port}' if port else ''}{path}{rest}"


def _host(host: str) -> str:
    host = host.lower()
    if not host.startswith("[") or host.startswith("[v"):
        return _unescaped(host)
    address = IPv6Address(host[1:-1])
    return f"[::ffff:{address.ipv4_mapped}]" if address.ipv4_mapped else f"[{address}]"


def _unescaped(text: str) -> str:
    """Without needless percent-escapes, and with the others in capitals."""

    def plainest(escape: re.Match[str]) -> str:
        character = chr(int(escape[1], 16))
        return character if character in _UNRESERVED else escape[0].upper()

    return _ESCAPE.sub(plainest, text)


def _without_dots(path: str) -> str:
    """RFC 3986, section 5.2.4, for a path that is empty or starts with a slash."""
    kept: list[str] = []
    segments = path.split("/")[1:]
    for segment in segments:
        if segment == "..":
            del kept[-1:]
        elif segment != ".":
            kept.append(segment)
    if segments[-1:] in (["."], [".."]):
        kept.append("")
    return "".join(f"/{segment}" for segment in kept)
