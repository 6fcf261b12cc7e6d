"""Making other people's text safe to show."""

import re


def printable(text: str, *, keep: str = "") -> str:
    """Spell out control and direction characters, so that text cannot drive a terminal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c in keep else ascii(c)[1:-1] for c in text)


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[:limit]}… ({len(text):,} characters)"


def code_span(text: str) -> str:
    """In Markdown, the one place where GitHub makes no link, mention or markup of anything."""
    ticks = fence(text, 1)
    text = printable(text)
    return f"{ticks} {text} {ticks}" if "`" in text else f"`{text}`" if text.strip() else ""


def fence(text: str, shortest: int) -> str:
    """A run of backticks that is longer than any in the text."""
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])


def shared_length(left: str, right: str) -> int:
    """How many characters the two have in common at their start."""
    differing = (n for n, (a, b) in enumerate(zip(left, right, strict=False)) if a != b)
    return next(differing, min(len(left), len(right)))
