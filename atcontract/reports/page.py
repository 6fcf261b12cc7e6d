"""A self-contained HTML page, built from elements that escape whatever they are given."""

from base64 import b64encode
from collections.abc import Iterable
from hashlib import sha256
from pathlib import Path

from markupsafe import Markup, escape

from atcontract.protocol.text import printable
from atcontract.reports.findings import web_link

Content = str | int | None | Iterable["Content"]


def tag(name: str, /, *content: Content, **attributes: str | None) -> Markup:
    """`class_` gives class, and `data_x` gives data-x."""
    pairs = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escape(printable(value))}"'
        for key, value in attributes.items()
        if value is not None
    )
    return Markup(f"<{name}{pairs}>{_markup(content)}" + ("" if name == "input" else f"</{name}>"))


def link(text: str, url: str | None) -> Markup:
    return tag("a", text, href=url) if web_link(url) else tag("span", text)


def badge(word: str) -> Markup:
    return tag("span", word, class_=f"badge {word}")


def table(head: Iterable[Content], rows: Iterable[Iterable[Content]]) -> Markup:
    body = (tag("tr", (tag("td", cell) for cell in row)) for row in rows)
    heading = tag("tr", (tag("th", cell) for cell in head))
    return tag("div", tag("table", tag("thead", heading), tag("tbody", body)), class_="scrolls")


def page(title: str, *content: Content) -> str:
    css, script = (Path(__file__).with_name(name).read_text() for name in ("page.css", "page.js"))
    digest = b64encode(sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">'
        f"{tag('title', title)}<style>{css}</style></head>"
        f"<body>{tag('main', content)}<script>{script}</script></body></html>\n"
    )


def _markup(content: Content) -> str:
    if content is None or isinstance(content, Markup):
        return content or ""
    if isinstance(content, str | int):
        return str(escape(printable(str(content), keep="\n")))
    return "".join(map(_markup, content))
