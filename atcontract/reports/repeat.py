"""Commands that reproduce a finding: the run again, or one request with curl."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import fields
from fnmatch import fnmatchcase
from itertools import takewhile
from urllib.parse import urlsplit

from atcontract.client.secrets import MASK
from atcontract.results.findings import BINARY
from atcontract.results.report import Report, Wire
from atcontract.settings import Settings, spelling

# Consent to new accounts is not handed on.
_NOT_REPEATED = ("target", "yes", "wait")
# A contract breaks this on a 500 to any check's request, and never by its own.
ANY_500 = "no-server-error"
_CHECKS_NAMED = 3
# In a URL, or with a password in an address that lacks its scheme.
_USER_INFO = re.compile(r"(?<=//)[^/]+@|(?:^|(?<==))[^/=@]*:[^/]*@")
_UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "A" * 22 + "==",
}


def arguments_of(settings: Settings) -> list[str]:
    """What follows `atcontract check` to run the same way again, without secrets."""
    words = [settings.target.strip()] if settings.target else []
    for field in fields(settings):
        value = getattr(settings, field.name)
        if field.name in _NOT_REPEATED or field.metadata.get("secret"):
            continue
        if value in (field.default, None, ""):
            continue
        flag = spelling(field.name)
        if value is True:
            words.append(flag)
            continue
        for each in value if isinstance(value, list | tuple) else [value]:
            if not field.repr:
                each = f"{each.partition(':')[0]}: " * (field.name == "headers") + MASK
            words.append(f"{flag}={each}")
    return [_USER_INFO.sub(f"{MASK}@", word) for word in words]


def rerun(report: Report, check_ids: Sequence[str], expectation_id: str) -> str:
    """Runs these checks again, or the whole run if the expectation needs the others' requests."""
    arguments = report.arguments
    if expectation_id != ANY_500:
        arguments = [word for word in arguments if not word.startswith(("--only=", "--skip="))]
        arguments.append(f"--only={_selection(check_ids)}")
    words = ["atcontract", "check"]
    for word in arguments:
        words += word.split("=", 1) if word.startswith("--") else [word]
    return _command(words)


def _selection(check_ids: Sequence[str]) -> str:
    """For --only. Many checks of one area are named by the start that they share."""
    areas: dict[str, list[str]] = {}
    for id in dict.fromkeys(check_ids):
        areas.setdefault(id.partition(".")[0], []).append(id)
    return ",".join(
        ",".join(ids) if len(ids) <= _CHECKS_NAMED else _common_start(ids) for ids in areas.values()
    )


def _common_start(ids: list[str]) -> str:
    columns = zip(*(id.split(".")[:-1] for id in ids), strict=False)
    return "".join(f"{parts[0]}." for parts in takewhile(lambda c: len(set(c)) == 1, columns))


def stands_alone(report: Report, wire: Wire) -> bool:
    """Whether the request, sent again as it is shown, meets what the run met."""
    sent = f"{wire.url} {wire.request_body} {wire.request_headers}"
    if MASK in sent or BINARY in sent or re.search(r"… \([\d,]+ characters\)", sent):
        return False
    # curl cannot show a stream's frames, or be told which name server to ask.
    by_name = not re.match(r"https?://(([^/]*\.)?localhost|[\d.]+|\[[^/]*\])[:/]", wire.url)
    needs_dns = by_name and _values(report, "--dns-server") and not _route(report, wire.url)
    if wire.status == 101 or needs_dns or _values(report, "--header"):
        return False
    # What a run makes is gone when it ends, and so is a server that it started.
    if report.arguments[:1] == ["--local"]:
        return False
    return report.mode == "readonly" or not (wire.request_body or "?" in wire.url)


def curl(report: Report, wire: Wire) -> str:
    words = ["curl", "-ig", *_connection(report, wire.url)]
    headers = dict(wire.request_headers)
    names = {name.lower() for name in headers}
    if wire.method == "HEAD":
        words.append("--head")
    elif wire.method != ("GET" if wire.request_body is None else "POST"):
        words += ["-X", wire.method]
    if wire.status == 101 or "upgrade" in names:
        words += ["--http1.1", "--max-time", "5"]
        headers = {k: v for k, v in headers.items() if k.lower() not in map(str.lower, _UPGRADE)}
        headers |= _UPGRADE
    if wire.status == 101 or wire.response_body == BINARY:
        words += ["--dump-header", "-", "--output", os.devnull]
    if "/." in wire.url.replace("/.well-known", ""):
        words.append("--path-as-is")
    for name, value in headers.items():
        words += ["-H", f"{name}: {value}" if value else f"{name};"]
    if wire.request_body is not None:
        # Left alone, curl would call the body a form. Unlike --data, this reads no @file.
        words += [] if "content-type" in names else ["-H", "Content-Type:"]
        words += ["--data-raw", wire.request_body]
    return _command([*words, "--url", wire.url])


def _connection(report: Report, url: str) -> Iterator[str]:
    for file in _values(report, "--ca-file"):
        yield from ("--cacert", os.path.expanduser(file))
    for proxy in _values(report, "--proxy"):
        yield from ("--proxy", proxy)
    if url.startswith(f"{report.target}/"):
        yield from (word for header in _values(report, "--header") for word in ("-H", header))
    if route := _route(report, url):
        yield from ("--connect-to", route)


def _route(report: Report, url: str) -> str | None:
    """The --connect-to that applies to the URL, in curl's form, which has no wildcards."""
    try:
        parts = urlsplit(url)
        place = f"{parts.hostname}:{parts.port or (443 if parts.scheme == 'https' else 80)}"
    except ValueError:
        return None
    routes = (route.replace(" ", "").partition("=") for route in _values(report, "--connect-to"))
    return next((f"{place}:{to}" for pattern, _, to in routes if fnmatchcase(place, pattern)), None)


def _values(report: Report, flag: str) -> list[str]:
    return [word.partition("=")[2] for word in report.arguments if word.startswith(f"{flag}=")]


def _command(words: Sequence[str]) -> str:
    return " ".join(map(_quoted, words))


def _quoted(word: str) -> str:
    """Control characters are spelled out, in the form that the shell turns back into them."""
    if word.isprintable():
        return shlex.quote(word)
    data = word.encode(errors="backslashreplace")
    plain = set(range(32, 127)) - set(b"'\\")
    return "$'" + "".join(chr(byte) if byte in plain else f"\\x{byte:02x}" for byte in data) + "'"
