"""Fills the templates. Every value is escaped for the format unless a template marks it safe."""

import re
from base64 import b64encode
from collections.abc import Callable
from functools import cache
from hashlib import sha256

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from atcontract.protocol.text import code_span, fence, printable
from atcontract.reports import findings, summary

_VERBATIM = (Markup, int, float)
_ORDINARY_WORD = re.compile(r"\(?(-{0,2}[A-Za-z][A-Za-z0-9'-]*|[0-9][0-9.,]*)[.,:;?)]*")


def fill(template: str, /, **values: object) -> str:
    finalize = _in_markdown if template.endswith(".md") else _in_markup
    return _environment(finalize).get_template(f"{template}.j2").render(values)


@cache
def _environment(finalize: Callable[[object], object]) -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        finalize=finalize,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals |= {"findings": findings, "summary": summary}
    environment.filters |= {"cell": _table_cell, "fenced": _fenced, "sha256": _digest}
    environment.filters |= {"prose": _prose, "with_code": _with_code}
    environment.tests["web_link"] = _is_web_link
    return environment


def _in_markup(value: object) -> object:
    return value if isinstance(value, _VERBATIM) else printable(str(value or ""), keep="\n")


def _in_markdown(value: object) -> object:
    return value if isinstance(value, _VERBATIM) else Markup(code_span(str(value or "")))


def _table_cell(value: object) -> Markup:
    # A backslash before the bar would otherwise cancel the bar's own escape.
    return Markup(re.sub(r"(\\*)\|", r"\1\1\\|", str(_in_markdown(value))))


def _prose(text: str | None) -> Markup:
    """For Markdown: ordinary words stay as they are, and everything else becomes code."""

    def shown(word: re.Match[str]) -> str:
        if _ORDINARY_WORD.fullmatch(word[0]):
            return word[0]
        return code_span(word[1] or word[0]) + (word[2] or "")

    words = re.finditer(r"`([^`]+)`([.,:;)]*)|\S+", printable(text or ""))
    return Markup(" ".join(map(shown, words)))


def _with_code(text: str) -> Markup:
    """For HTML: what stands between backticks becomes code."""
    lines = Markup("<br>").join(map(printable, text.splitlines()))
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(lines)))


def _fenced(lines: list[str]) -> Markup:
    text = "\n".join(map(printable, lines))
    return Markup(f"{fence(text, 3)}text\n{text}\n{fence(text, 3)}")


def _digest(text: str) -> str:
    return b64encode(sha256(text.encode()).digest()).decode()


def _is_web_link(url: str | None) -> bool:
    """Profiles and saved reports come from others, so only a plain web address becomes a link."""
    return bool(url and url.isprintable() and re.fullmatch(r"""https?://[^ <>"()`\\]+""", url))
