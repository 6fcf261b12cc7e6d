"""Making other people's text safe to show."""


def printable(text: str, *, keep: str = "") -> str:
    """Spell out control and direction characters, so that text cannot drive a terminal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c in keep else ascii(c)[1:-1] for c in text)


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[:limit]}… ({len(text):,} characters)"
